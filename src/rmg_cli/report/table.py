"""A table of text, and its forms: terminal, Markdown, CSV and LaTeX."""

import csv
import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text
from tabulate import tabulate

from rmg_cli.files import escape_formula, replacing

ABSENT = "–"
_LATEX = str.maketrans(
    {c: "\\" + c for c in "&%$#_{}"}
    | {c: "{" + c + "}" for c in "[]*"}  # after a row's \\ they would be its arguments
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "†": r"$^\dagger$",
        ABSENT: "--",
    }
)
# An underscore inside a word is not markup, so RMG_GPU stays as it is.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Entry:
    text: str
    style: str = ""  # "best" is bold everywhere; the page also colours "gap" and the verdicts


@dataclass(frozen=True)
class Table:
    name: str  # the stem of its files
    title: str
    header: list[str]
    rows: list[list[Entry]]
    n_labels: int = 1  # leading columns that name a row
    notes: list[str] = field(default_factory=list)

    def markdown(self) -> str:
        body = tabulate(
            [[_bold(e, _markdown(e.text), "**{}**") for e in row] for row in self.rows],
            [_markdown(name) for name in self.header],
            tablefmt="pipe",
            disable_numparse=True,
            colalign=self._alignment() if self.rows else None,
        )
        blocks = [f"### {_markdown(self.title)}", body, *map(_markdown, self.notes)]
        return "\n\n".join(blocks) + "\n"

    def latex(self) -> str:
        """A float that needs no package."""
        header = " & ".join(map(_latex, self.header))
        rows = [
            " & ".join(_bold(e, _latex(e.text), r"\textbf{{{}}}") for e in row) for row in self.rows
        ]
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex(' '.join([self.title + '.', *self.notes]))}}}",
            r"\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\begin{{tabular}}{{{''.join(side[0] for side in self._alignment())}}}",
            r"\hline",
            header + r" \\",
            r"\hline",
            *(row + r" \\" for row in rows),
            r"\hline",
            r"\end{tabular}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def write(self, folder: Path) -> None:
        for suffix, text in [("md", self.markdown()), ("tex", self.latex())]:
            with replacing(folder / f"{self.name}.{suffix}") as draft:
                draft.write_text(text, encoding="utf-8")
        lines = [self.header, *([entry.text for entry in row] for row in self.rows)]
        # Without the byte order mark, spreadsheets misread the ± sign.
        with (
            replacing(folder / f"{self.name}.csv") as draft,
            draft.open("w", encoding="utf-8-sig", newline="") as file,
        ):
            csv.writer(file).writerows(map(escape_formula, line) for line in lines)

    def show(self) -> None:
        """Print to a terminal; a pipe has no bold, so it gets Markdown."""
        console = Console()
        if not console.is_terminal:
            print(self.markdown())
            return
        console.print(Text(_one_line(self.title), "bold"))
        for columns in self._columns_within(console.width):
            part = RichTable(box=box.SIMPLE_HEAD, header_style="", show_edge=False, pad_edge=False)
            for i in columns:
                part.add_column(
                    Text(_one_line(self.header[i]), "italic"),
                    justify="left" if i < self.n_labels else "right",
                    overflow="fold",
                )
            for row in self.rows:
                entries = (row[i] for i in columns)
                part.add_row(*(Text(_one_line(e.text), _bold(e, "", "bold")) for e in entries))
            console.print(part, "")
        for note in self.notes:
            console.print(Text(_one_line(note), "dim"))
        console.print()

    def _alignment(self) -> list[str]:
        return ["left"] * self.n_labels + ["right"] * (len(self.header) - self.n_labels)

    def _columns_within(self, width: int) -> list[list[int]]:
        """Deal the columns into parts that fit, each led by the row labels."""
        gap = 3
        widths = [
            gap + max(map(cell_len, [name, *(row[i].text for row in self.rows)]))
            for i, name in enumerate(self.header)
        ]
        labels = list(range(self.n_labels))
        parts = [labels]
        for i in range(self.n_labels, len(widths)):
            if parts[-1] != labels and sum(widths[j] for j in [*parts[-1], i]) - gap > width:
                parts.append(labels)
            parts[-1] = [*parts[-1], i]
        return parts


def entries(*texts: object) -> list[Entry]:
    return [Entry(str(text)) for text in texts]


def percent(share: float, sign: str = "") -> str:
    return ABSENT if math.isnan(share) else f"{100 * share:{sign}.2f}"


def _bold(entry: Entry, text: str, pattern: str) -> str:
    return pattern.format(text) if entry.style == "best" else text


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


def _markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _one_line(text))


def _latex(text: str) -> str:
    return _one_line(text).translate(_LATEX)

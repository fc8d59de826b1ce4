"""The registry of estimators: each one's name, and the module that defines it."""

from importlib import import_module

METHODS = {
    "GFHF": "gfhf",
    "LLGC": "llgc",
    "AnchorGraphReg": "anchor_graph_reg",
    "RMG": "rmg",
    "ORP": "orp",
    "KORP": "korp",
    "OORP": "oorp",
    "KOORP": "koorp",
    "LOORP": "loorp",
    "LapRLS": "laprls",
    "Poisson": "poisson",
    "FusedRMG": "fused_rmg",
    "AutoSSL": "auto_ssl",
}


def method_class(name: str) -> type:
    """Import and return the estimator registered under `name`."""
    return getattr(import_module(f"{__name__}.{METHODS[name]}"), name)

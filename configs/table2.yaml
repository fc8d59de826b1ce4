name: table2
title: "Table 2: the data sets"
datasets: [protein, segmentation, dermatology, waveform40, yaleb, 20news, usps, dbworld]
tables: shapes

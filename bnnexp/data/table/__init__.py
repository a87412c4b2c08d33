"""The one reader of users' tables. What it cannot read with certainty, it refuses with the cause and the fix.

options   what the user may state about a file, and the limits on its size
source    bytes -> text lines, through gzip and the encodings
workbook  bytes -> rows, for .xlsx
arff      text lines -> rows, for Weka's .arff
dialect   text lines -> rows, by the separator and the quote mark
layout    rows -> header and body, without titles, comments and padding
header    whether the first row names the columns
footer    where the data end, and summary rows and notes begin
cells     the spellings of numbers, dates and missing values
expected  what a model knows of a table, which takes the place of these guesses
reader    `read_table`, which joins these into a `Table`
frames    a DataFrame or an array as a `Table`
columns   what each column is: numbers, categories, or something to leave out
"""

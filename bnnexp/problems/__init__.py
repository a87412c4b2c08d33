"""What methods are compared on. Generated data, bundled tables and the user's table are all problems.

problem    the record, and a repeat's rows
builtin    one module for each problem that has a name
generated  rows that a built-in problem draws
keys       the keys of the user's table and its splits; imports nothing heavy
table      the user's table or arrays as a problem
uci        a folder of a table and its splits as a problem
arrays     the rows that lie away from an array's
"""

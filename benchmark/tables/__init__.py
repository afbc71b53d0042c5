"""The papers' tables as data: declared in recipes/tables, rerun, and judged cell by cell.

A table is read (`schema`), expanded to lines (`plan`) and run (`evaluate`). `verdicts` sets each
value beside the printed one, and `render` lays the result out.
"""

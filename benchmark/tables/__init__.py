"""The papers' tables as data: declared in recipes/tables, rerun, and judged cell by cell.

A `declaration` is planned into lines (`planning`). `trained` or `studies` gives a line's figures,
`verdicts` sets them beside the `printed` ones, and `sections` lays the result out.
"""

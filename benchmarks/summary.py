"""Turn the table that `python -m benchmarks` prints sideways: `... | python -m benchmarks.summary Interface Rows`.

Each job gets a row, with its ratio for each combination of the columns named.
"""

import argparse
import sys

import polars as pl


def read_table(lines):
    header, _, *rows = ([cell.strip() for cell in line.strip().strip("|").split("|")] for line in lines if "|" in line)
    return pl.DataFrame(rows, schema=header, orient="row")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("columns", nargs="+")
    parser.add_argument("--index", nargs="+", default=["Job"], help="what gets a row")
    parser.add_argument("--value", default="Ratio")
    parser.add_argument("--range", help='a column to put in brackets after the value, such as "Ratio range"')
    arguments = parser.parse_args()
    table = read_table(sys.stdin).with_columns(key=pl.concat_str(arguments.columns, separator=", "))
    if arguments.range:
        table = table.with_columns(pl.format("{} ({})", arguments.value, arguments.range).alias(arguments.value))
    wide = table.pivot("key", index=arguments.index, values=arguments.value).fill_null("")
    for cells in (wide.columns, ["---"] * wide.width, *wide.rows()):
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()

"""Score the rows that `ecre extract` wrote, with SQL alone, to compare with `ecre evaluate`.

    python benchmarks/score_output.py OUTPUT pairs|relations LABELLED.parquet

OUTPUT is the result of extracting a folder that holds a file of LABELLED's name.
"""

import sys
from pathlib import Path

import duckdb

KEYS = {
    "pairs": ("emotion_index, cause_index", "label.emotion, label.cause"),
    "relations": ("subject, object, relation", "label.subject, label.object, unnest(label.labels)"),
}


def main(output: str, table: str, labelled: str) -> None:
    found, gold = KEYS[table]
    query = f"""
        WITH found AS (SELECT doc_id, {found} FROM read_parquet($rows) WHERE source_file = $name),
             labels AS (SELECT id, unnest({table}) AS label FROM read_parquet($labelled)),
             gold AS (SELECT DISTINCT id, {gold} FROM labels)
        SELECT (SELECT count(*) FROM (FROM found INTERSECT FROM gold)),
               (SELECT count(*) FROM found),
               (SELECT count(*) FROM (SELECT DISTINCT * FROM gold))
    """
    rows, name = f"{output}/{table}/**/*.parquet", Path(labelled).name
    parameters = {"rows": rows, "name": name, "labelled": labelled}
    [(correct, predicted, due)] = duckdb.execute(query, parameters).fetchall()
    print(f"correct {correct}, predicted {predicted}, gold {due}")
    print(f"F1 {200 * correct / (predicted + due):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])

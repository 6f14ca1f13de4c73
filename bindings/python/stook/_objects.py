"""Python's own tables and rows as Arrow data. These need pyarrow."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._errors import InvalidArgumentError, InvalidDataError

ROWS_AT_ONCE = 1000


def is_from(value: object, package: str) -> bool:
    return any(kind.__module__.partition(".")[0] == package for kind in type(value).__mro__)


def of_hugging_face(dataset: Any) -> Any:
    """A table for a `datasets.Dataset`, and something to iterate for the others."""
    if isinstance(dataset, Mapping):
        raise InvalidArgumentError(f"a {type(dataset).__name__} holds several datasets (choose one of {list(dataset)})")
    if not hasattr(dataset, "__len__"):
        return iter(dataset) if dataset.features is None else dataset.with_format("arrow").iter(ROWS_AT_ONCE)
    if dataset.format["type"] == "custom":
        # Only its own iterator applies the function of `set_transform`.
        return iter(dataset)
    table = dataset.with_format("arrow", columns=dataset.format["columns"])[:]
    # After `shuffle` or `select`, each row is a chunk.
    is_scattered = table.num_columns and table.column(0).num_chunks * 8 > table.num_rows
    return table.combine_chunks() if is_scattered else table


def as_table(value: Any) -> Any:
    """A batch, a table, a data frame or a dict of columns."""
    import pyarrow as pa

    if is_from(value, "pandas"):
        return pa.Table.from_pandas(value, preserve_index=False).replace_schema_metadata()
    return pa.table(dict(value) if isinstance(value, Mapping) else value)


def as_batch(value: Any) -> Any:
    """What a transform returned, as one batch."""
    if hasattr(value, "__arrow_c_array__"):
        return value
    if not (isinstance(value, Mapping) or hasattr(value, "__arrow_c_stream__") or is_from(value, "pandas")):
        raise TypeError(f"a transform returns a batch, a table, a data frame or a dict, not a {type(value).__name__}")
    import pyarrow as pa

    table = as_table(value)
    return pa.RecordBatch.from_arrays([column.combine_chunks() for column in table.columns], schema=table.schema)


def as_stream(items: Iterable[Any], schema: Any = None) -> Any:
    """Rows (dicts) or batches as a reader. Without `schema`, the first of them decide the columns."""
    import pyarrow as pa

    tables = _tables(items, schema)
    first = next(tables, None)
    if first is None:
        return pa.RecordBatchReader.from_batches(schema or pa.schema([]), [])

    def batches() -> Iterator[Any]:
        rows = 0
        for table in itertools.chain([first], tables):
            yield from _fitted(table, schema or first.schema, rows, is_given=schema is not None).to_batches()
            rows += table.num_rows

    return pa.RecordBatchReader.from_batches(schema or first.schema, batches())


def of_rows(rows: Iterable[Any], schema: Any = None) -> Any:
    """Dicts as a table, in which every row has a say in the columns."""
    import pyarrow as pa

    try:
        return pa.Table.from_struct_array(pa.array(rows, None if schema is None else pa.struct(schema)))
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError) as error:
        raise InvalidDataError(f"the rows have no common types: {error} (make them alike)") from error


def _tables(items: Iterable[Any], schema: Any) -> Iterator[Any]:
    for are_rows, group in itertools.groupby(items, lambda item: isinstance(item, Mapping)):
        if are_rows:
            while rows := [dict(row) for row in itertools.islice(group, ROWS_AT_ONCE)]:
                yield of_rows(rows, schema)
            continue
        for item in group:
            if not any(hasattr(item, name) for name in ("__arrow_c_array__", "__arrow_c_stream__")):
                raise InvalidArgumentError(f"an iterable must give dicts or batches, not a {type(item).__name__}")
            yield as_table(item)


def _fitted(table: Any, schema: Any, first_row: int, is_given: bool) -> Any:
    import pyarrow as pa

    try:
        fits = is_given or pa.unify_schemas([schema, table.schema], promote_options="permissive").types == schema.types
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        fits = False
    if not fits:
        theirs, ours = (", ".join(f"{field.name} {field.type}" for field in own) for own in (table.schema, schema))
        raise InvalidDataError(f"the rows from {first_row} on have {theirs}, but the first had {ours} (give schema)")
    names = set(table.column_names)
    columns = [
        table[own.name].cast(own.type) if own.name in names else pa.nulls(len(table), own.type) for own in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)

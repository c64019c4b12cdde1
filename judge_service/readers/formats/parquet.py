"""Parquet, with the `parquet` extra."""

from collections.abc import Iterator

from judge_service.errors import missing_extra
from judge_service.readers.formats.document import Document, Row
from judge_service.readers.formats.unpack import File, too_large, unpacking


def read_parquet(file: File) -> Document:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise missing_extra(f"{file.name} is Parquet, which", "parquet") from None

    def rows() -> Iterator[Row]:
        with unpacking(file), ParquetFile(file.path) as table:
            records = (record for batch in table.iter_batches(256) for record in batch.to_pylist())
            for number, record in enumerate(records, 1):
                yield f"{file.name}: row {number}", record

    with unpacking(file), ParquetFile(file.path) as table:
        about = table.metadata
        if sum(about.row_group(index).total_byte_size for index in range(about.num_row_groups)) > file.room:
            raise too_large(file.name, file.room)
    return Document(file.name, "Parquet", rows, count=lambda: about.num_rows)

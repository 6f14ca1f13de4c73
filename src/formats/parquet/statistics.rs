//! The bounds of a column's values, in a row group and in each of its pages.

use arrow_array::{Array, ArrayRef, BooleanArray, UInt64Array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::{DataType, Field};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{ColumnOrder, SortOrder};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::metadata::page_index::PageIndexBuilder;
use parquet::file::page_index::index_reader::decode_column_index;
use parquet::file::page_index::offset_index::OffsetIndexMetaData;

use super::footer::Footer;
use super::row_group::RowGroup;
use crate::error::{Result, from_parquet};
use crate::formats::row_filter::RowFilter;
use crate::sql::Bounds;

/// The leaf at this path, if it is no list's and its statistics are in the order that SQL compares in.
fn leaf<'a>(footer: &'a Footer, path: &[String]) -> Option<(usize, StatisticsConverter<'a>)> {
    let file = footer.metadata.file_metadata();
    let leaf = file
        .schema_descr()
        .columns()
        .iter()
        .position(|column| column.path().parts() == path && column.max_rep_level() == 0)?;
    let child = |parent: &'a Field, name: &String| match parent.data_type() {
        DataType::Struct(fields) => fields.find(name).map(|found| &**found.1),
        _ => None,
    };
    let field = path[1..].iter().try_fold(&**footer.schema.fields().find(&path[0])?.1, child)?;
    // Old writers compared all bytes as signed.
    let is_trusted = file.column_order(leaf) != ColumnOrder::UNDEFINED
        || (field.data_type().is_primitive()
            && !field.data_type().is_decimal()
            && file.schema_descr().column(leaf).sort_order() == SortOrder::SIGNED);
    let converter = StatisticsConverter::from_column_index(leaf, field, file.schema_descr())
        .ok()
        .filter(|_| is_trusted)?;
    Some((
        leaf,
        converter
            .with_missing_null_counts_as_zero(false)
            .with_column_orders(file.column_orders().map(|orders| &orders[..])),
    ))
}

fn bounds(
    min: ArrayRef,
    max: ArrayRef,
    nulls: &UInt64Array,
    nans: &UInt64Array,
    rows: &[u64],
) -> Option<Bounds> {
    if [min.len(), max.len(), nulls.len(), nans.len()] != [rows.len(); 4] {
        return None;
    }
    let (min, max) = match min.data_type().is_floating() {
        // NaN is above all numbers, and bounds leave it out. Some writers let it in, which spoils them.
        true => {
            let is_nan = |bound: &ArrayRef| {
                let floats = arrow_cast::cast(bound, &DataType::Float64).ok()?;
                Some(BooleanArray::from_unary(
                    arrow_array::cast::as_primitive_array::<arrow_array::types::Float64Type>(
                        &floats,
                    ),
                    f64::is_nan,
                ))
            };
            let may_have_nan: BooleanArray =
                nans.iter().map(|count| Some(count != Some(0))).collect();
            (
                arrow_select::nullif::nullif(&min, &is_nan(&min)?).ok()?,
                arrow_select::nullif::nullif(&max, &may_have_nan).ok()?,
            )
        }
        false => (min, max),
    };
    Some(Bounds {
        min,
        max,
        may_be_null: nulls.iter().map(|count| count != Some(0)).collect(),
        may_have_value: nulls.iter().zip(rows).map(|(count, rows)| count != Some(*rows)).collect(),
    })
}

pub(super) fn of_group(
    footer: &Footer,
    group: &RowGroupMetaData,
    path: &[String],
) -> Option<Bounds> {
    let (_, column) = leaf(footer, path)?;
    let group = [group];
    let nulls = column.row_group_null_counts(group).ok()?;
    let nans = column.row_group_nan_counts(group).ok()?;
    bounds(
        column.row_group_mins(group).ok()?,
        column.row_group_maxes(group).ok()?,
        &nulls,
        &nans,
        &[group[0].num_rows() as u64],
    )
}

/// The rows of the pages that may pass the filter, where the file has a page index.
pub(super) fn by_pages(group: &RowGroup, row_filter: &RowFilter) -> Result<Option<BooleanBuffer>> {
    let mut all: Option<BooleanBuffer> = None;
    for path in row_filter.filter.iter().flat_map(|filter| filter.paths()) {
        let Some((leaf, column)) = leaf(&group.footer, path) else { continue };
        let chunk = group.metadata().column(leaf);
        let Some(range) = chunk.column_index_range() else { continue };
        let Some(pages) = group.page_locations(leaf)?.filter(|pages| pages.len() > 1) else {
            continue;
        };
        let ends =
            pages.iter().skip(1).map(|page| page.first_row_index).chain([group.rows() as i64]);
        let rows: Vec<u64> =
            pages.iter().zip(ends).map(|(page, end)| (end - page.first_row_index) as u64).collect();

        let mut index = PageIndexBuilder::new(1, group.metadata().num_columns());
        let values =
            decode_column_index(&group.read(range)?, chunk.column_type()).map_err(from_parquet)?;
        let offsets =
            OffsetIndexMetaData { page_locations: pages, unencoded_byte_array_data_bytes: None };
        index
            .try_put_column_index(values, 0, leaf)
            .and_then(|()| index.try_put_offset_index(offsets, 0, leaf))
            .map_err(from_parquet)?;
        let index = index.build();
        let own = || {
            let nulls = column.data_page_null_counts(&index, [&0]).ok()?;
            let nans = column.data_page_nan_counts(&index, [&0]).ok()?;
            bounds(
                column.data_page_mins(&index, [&0]).ok()?,
                column.data_page_maxes(&index, [&0]).ok()?,
                &nulls,
                &nans,
                &rows,
            )
        };
        // Each column has its own page boundaries, so the others count as unknown here.
        let own = own();
        let may_pass =
            row_filter.may_pass(rows.len(), |wanted| own.clone().filter(|_| wanted == path));
        let mut mask = BooleanBufferBuilder::new(group.rows());
        for (rows, may_pass) in rows.iter().zip(may_pass.iter()) {
            mask.append_n(*rows as usize, may_pass);
        }
        let mask = mask.finish();
        all = Some(all.map_or(mask.clone(), |all| &all & &mask));
    }
    Ok(all)
}

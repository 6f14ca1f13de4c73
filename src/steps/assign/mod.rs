//! `assign`: adds each row's nearest centroid, and the distance to it.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, UInt32Array};
use arrow_schema::{DataType, Field, FieldRef, SchemaRef};

use super::kind::{REJECTED, SCORES, StepKind};
use crate::dataset::step::{Applied, Demand, Manner, Step};
use crate::dataset::{Dataset, Named, Rows};
use crate::embeddings::{
    DEVICE, INVALID, MODEL_FOLDER, PRECISION, VECTOR_COLUMN, VectorColumn, open as open_device,
};
use crate::error::Result;
use crate::options::{Settings, Spec, Table};
use crate::schema::{ROW_ID, with_added};
use crate::vector::{Coder, Model};

pub(super) static KIND: StepKind = StepKind {
    table: Table {
        name: "assign",
        summary: "Add each row's `partition` and `distance`",
        own: &[
            MODEL_FOLDER,
            VECTOR_COLUMN,
            INVALID,
            DEVICE,
            PRECISION,
            Spec { help: "Drop no row: an invalid one gets nulls", ..SCORES },
            REJECTED,
        ],
        common: &[],
    },
    example: "stook assign embeddings/ --model model/ then scan --partition-by partition --output grouped/",
    new: Assign::new,
};

const PARTITION: &str = "partition";
const DISTANCE: &str = "distance";

struct Assign {
    schema: SchemaRef,
    column: VectorColumn,
    vectors: Named,
    coder: Box<dyn Coder>,
    checksum: String,
    keeps_invalid: bool,
}

impl Assign {
    #[expect(clippy::new_ret_no_self)]
    fn new(input: &Dataset, settings: Arc<Settings>) -> Result<Arc<dyn Step>> {
        let context = input.opening_context();
        let model = Model::read(settings.required("model")?, context)?;
        let column = VectorColumn::find(
            input,
            settings.text("column"),
            Some(model.dimension()),
            &settings,
            context,
        )?;
        let keeps_invalid = settings.flag(SCORES.name);
        let added = [
            Field::new(PARTITION, DataType::UInt32, keeps_invalid),
            Field::new(DISTANCE, DataType::Float32, keeps_invalid),
        ];
        let without_codebook =
            Model::of(model.metric, model.dimension(), model.centroids().to_vec())?;
        Ok(Arc::new(Self {
            schema: with_added(&*input.schema()?, added, "model")?,
            vectors: input.named(column.field.name())?,
            column,
            coder: open_device(&settings, context)?.coder(&without_codebook)?,
            checksum: model.centroids_checksum(),
            keeps_invalid,
        }))
    }
}

impl Step for Assign {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn manner(&self) -> Manner {
        if self.keeps_invalid { Manner::Maps } else { Manner::Filters }
    }

    fn makes(&self, column: &str) -> bool {
        [PARTITION, DISTANCE].contains(&column)
    }

    fn needs(&self, _: &Demand) -> Vec<String> {
        // Errors name a row by its id.
        self.vectors.needs().chain([ROW_ID.into()]).collect()
    }

    fn checksum(&self) -> String {
        self.checksum.clone()
    }

    fn apply(&self, rows: &Rows, demand: &Demand, _: &[u8]) -> Result<Applied> {
        let all = Vec::from_iter(0..rows.batch.num_rows());
        let vectors = self.column.read_lists(&self.vectors.values(&rows.batch)?, rows, &all)?;
        let coded = self.coder.code(vectors, false)?;
        let valid = self.column.valid_rows(rows, &all, &coded.kept)?;
        let mut places = vec![None; all.len()];
        for (place, &row) in valid.iter().enumerate() {
            places[row] = Some(place);
        }
        let mut dropped = Vec::new();
        if !self.keeps_invalid {
            dropped.extend(
                all.iter().filter(|&&row| places[row].is_none()).map(|&row| (row, "invalid")),
            );
            places.retain(Option::is_some);
        }
        let column = |field: &FieldRef| -> ArrayRef {
            let places = places.iter().copied();
            match field.name() == PARTITION {
                true => Arc::new(UInt32Array::from_iter(
                    places.map(|place| Some(coded.partitions[place?])),
                )),
                false => Arc::new(Float32Array::from_iter(
                    places.map(|place| Some(coded.distances[place?])),
                )),
            }
        };
        Ok(Applied { columns: demand.columns.iter().map(column).collect(), dropped })
    }
}

//! A report as one HTML file.

use serde_json::Value;

use super::chart;
use super::chart::Shape;
use super::text::{escaped, number};
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::options::{Kind, Settings, Spec};
use crate::runtime::{Context, Report};
use crate::storage::{Location, NewFile};

pub(crate) const REPORT: Spec =
    Spec::new("report", Kind::Text, "Also write the report, with charts, to this `.html` file");

#[derive(Clone)]
pub(crate) struct Page {
    file: Location,
    context: Context,
}

/// Finished HTML. Only the functions here make it, and they escape all text.
pub(crate) struct Section(String);

impl Page {
    /// Checks the option `report` before the work begins.
    pub fn claim(
        dataset: &Dataset,
        settings: &Settings,
        context: &Context,
    ) -> Result<Option<Self>> {
        let Some(uri) = settings.text("report") else { return Ok(None) };
        let file = dataset.output(uri, context)?;
        if ![".html", ".htm"].iter().any(|ending| file.name().to_lowercase().ends_with(ending)) {
            return Err(Error::argument(format!("option report: {file} must end in .html")));
        }
        let overwrite = context.overwrite || (settings.takes("resume") && settings.flag("resume"));
        let context = Context { overwrite, ..context.clone() };
        file.parent().create_folder()?;
        NewFile::check_free(&file, &context).map(|()| Some(Self { file, context }))
    }

    pub fn write(&self, report: &Report, sections: &[Section]) -> Result<()> {
        let title = format!("stook {}", report.text("job").unwrap_or_default());
        let all = report.clone().into_value();
        let fact = |(key, value): (&String, &Value)| {
            let text = match value {
                Value::String(text) if key != "job" => text.clone(),
                Value::Number(own) => number(own.as_f64().filter(|own| *own != 0.0)?),
                _ => return None,
            };
            Some(format!(
                "<div><dt>{}</dt><dd>{}</dd></div>",
                key.replace('_', " "),
                escaped(&text)
            ))
        };
        let facts: String = all.as_object().into_iter().flatten().filter_map(fact).collect();
        let funnel = all["steps"].as_array().map(|steps| Section::funnel(steps));
        let sections: String = funnel.iter().chain(sections).map(|section| &*section.0).collect();
        let page = format!(
            include_str!("page.html"),
            title = title,
            style = include_str!("page.css"),
            facts = facts,
            sections = sections
        );
        NewFile::write_alone(&self.file, page.as_bytes(), &self.context)
    }
}

impl Section {
    /// `names` are those of the labels and of the values.
    pub fn bars(
        title: &str,
        names: [&str; 2],
        points: impl Iterator<Item = (String, f64)>,
    ) -> Self {
        Self::chart(title, Shape::Bars, names, &Vec::from_iter(points))
    }

    pub fn curve(
        title: &str,
        names: [&str; 2],
        points: impl Iterator<Item = (String, f64)>,
    ) -> Self {
        Self::chart(title, Shape::Curve, names, &Vec::from_iter(points))
    }

    /// Count n is of the sizes from 2ⁿ up to 2ⁿ⁺¹.
    pub fn histogram(title: &str, names: [&str; 2], counts: Vec<f64>) -> Self {
        let label = |n: i32| format!("{}–{}", number(2f64.powi(n)), number(2f64.powi(n + 1) - 1.0));
        let counts = (0..).zip(counts).skip_while(|(_, count)| *count == 0.0);
        Self::bars(title, names, counts.map(|(n, count)| (label(n), count)))
    }

    /// What each step of a chain let through.
    fn funnel(steps: &[Value]) -> Self {
        let row = |step: &Value| {
            let figure = |key: &str| step[key].as_f64().map(number).unwrap_or_default();
            let reasons = step["removed"].as_object().into_iter().flatten();
            let removed = reasons
                .map(|(reason, rows)| format!("{} {reason}", number(rows.as_f64().unwrap_or(0.0))));
            let name = step["step"].as_str().unwrap_or_default().to_owned();
            [
                name,
                figure("rows_in"),
                figure("rows_out"),
                figure("text_bytes_out"),
                Vec::from_iter(removed).join(", "),
            ]
        };
        Self::table(
            "Steps",
            ["Step", "Rows in", "Rows out", "Text bytes out", "Removed"],
            steps.iter().map(row).collect(),
        )
    }

    pub fn table<const N: usize>(title: &str, names: [&str; N], rows: Vec<[String; N]>) -> Self {
        Self(format!("<h2>{}</h2>\n{}\n", escaped(title), table(names, rows)))
    }

    fn chart(title: &str, shape: Shape, names: [&str; 2], points: &[(String, f64)]) -> Self {
        let rows = points.iter().map(|(label, value)| [label.clone(), number(*value)]).collect();
        Self(format!(
            "<h2>{}</h2>\n{}\n<details><summary>The numbers</summary>{}</details>\n",
            escaped(title),
            chart::draw(shape, names, points),
            table(names, rows)
        ))
    }
}

fn table<const N: usize>(names: [&str; N], rows: Vec<[String; N]>) -> String {
    let cells =
        |row: &[String; N]| row.each_ref().map(|text| format!("<td>{}</td>", escaped(text)));
    let head = names.map(|name| format!("<th>{}</th>", escaped(name))).concat();
    let body: String =
        rows.iter().map(|row| format!("<tr>{}</tr>\n", cells(row).concat())).collect();
    match rows.is_empty() {
        true => "<p>There are none.</p>".into(),
        false => format!("<table><tr>{head}</tr>\n{body}</table>"),
    }
}

//! The reports as one page that needs no other file and runs no script.

use std::fmt::Write;

use super::{BufferDifference, Report, Totals, Verdict};

const MAP_COLUMNS: usize = 64;

pub fn html(title: &str, reports: &[Report]) -> String {
    let Totals { equal, different, skipped } = Totals::of(reports);
    let first = reports.iter().position(|report| report.verdict.is_different()).map_or(String::new(), |index| {
        let launch = &reports[index].launch;
        format!(
            " The first is <a href=\"#row{index}\">launch {}, <code>{}</code></a>.",
            launch.number,
            escape(&launch.name)
        )
    });
    let rows: String = reports.iter().enumerate().map(|(index, report)| row(index, report)).collect();
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>{title}</title>\n<style>\n{style}</style>\n<h1>{title}</h1>\n\
         <p>{equal} equal, {skipped} not compared, <b>{different} different</b>.{first}</p>\n\
         <table>\n<tr><th>Launch<th>Kernel<th>Result\n{rows}</table>\n</html>\n",
        title = escape(title),
        style = include_str!("page.css"),
    )
}

fn row(index: usize, report: &Report) -> String {
    let (class, result) = match &report.verdict {
        Verdict::Equal => ("equal", "equal".into()),
        Verdict::Skipped(reason) => ("skipped", escape(reason)),
        Verdict::Failed(cause) => ("different", escape(cause)),
        Verdict::Different { buffers, hints } => {
            let notes = hints.iter().map(|hint| format!("<p class=note>Note: {}</p>", escape(hint)));
            ("different", buffers.iter().map(buffer).chain(notes).collect())
        }
    };
    format!(
        "<tr id=row{index} class={class}><td>{}<td><code>{}</code><td>{result}\n",
        report.launch.number,
        escape(&report.launch.name)
    )
}

/// The buffer as rows of cells, each darker the more of it differs.
fn buffer(difference: &BufferDifference) -> String {
    let (cell_size, mut cells) = (difference.cell_size(), String::new());
    for (index, &bytes) in difference.map.iter().enumerate() {
        let (x, y, start) = (index % MAP_COLUMNS, index / MAP_COLUMNS, index as u64 * cell_size);
        let end = (start + cell_size).min(difference.size);
        let shade = if bytes == 0 {
            String::new()
        } else {
            format!(" class=bad fill-opacity=\"{:.2}\"", 0.35 + 0.65 * bytes as f64 / (end - start) as f64)
        };
        let tip = format!("bytes {start} to {}: {bytes} in elements that differ", end - 1);
        write!(cells, "<rect x=\"{x}\" y=\"{y}\" width=\".9\" height=\".9\"{shade}><title>{tip}</title></rect>")
            .expect("a String takes any text");
    }
    let rows = difference.map.len().div_ceil(MAP_COLUMNS);
    format!(
        "<p>{}</p><svg viewBox=\"0 0 {MAP_COLUMNS} {rows}\" role=\"img\" aria-label=\"where the buffer differs\">{cells}</svg>\
         <p class=note>{} bytes, {cell_size} to a cell</p>",
        escape(&difference.to_string()),
        difference.size
    )
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

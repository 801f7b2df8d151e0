//! Prints the results in the selected format.

mod junit;
mod sarif;
mod text;

use std::io;

use serde::Serialize;

use super::CheckReport;
use super::summary::Summary;
use crate::output::{self, Format};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
    Sarif,
    Junit,
    /// The ConfigMaps of exemptionsFrom; needs --suggest-exemptions
    Configmap,
}

pub fn print_results(report: &CheckReport, format: ReportFormat, is_verbose: bool) -> io::Result<()> {
    #[derive(Serialize)]
    struct JsonReport<'r> {
        #[serde(flatten)]
        report: &'r CheckReport<'r>,
        summary: &'r Summary<'r>,
    }
    let summary = &Summary::from_results(report.objects.iter().map(|object| &object.result));
    match format {
        ReportFormat::Text => {
            output::print_report(Format::Text, &(), |writer| text::write_report(writer, report, summary, is_verbose))
        }
        ReportFormat::Json => output::print_report(Format::Json, &JsonReport { report, summary }, |_| Ok(())),
        ReportFormat::Sarif => output::print_report(Format::Json, &sarif::build_log(report), |_| Ok(())),
        ReportFormat::Configmap => unreachable!("--output configmap requires --suggest-exemptions"),
        ReportFormat::Junit => {
            let xml = junit::build_report(report).to_string().map_err(io::Error::other)?;
            output::print_report(Format::Text, &(), |writer| {
                xml.lines().try_for_each(|line| writer.write_line(output::PLAIN_STYLE, line))
            })
        }
    }
}

//! Standard output as text or JSON, with colour only on a terminal.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use lifecycle_guard::text::Escaped;
use serde::Serialize;

pub const ERROR_STYLE: Style = AnsiColor::Red.on_default().bold();
pub const WARNING_STYLE: Style = AnsiColor::Yellow.on_default();
pub const SUCCESS_STYLE: Style = AnsiColor::Green.on_default();
pub const HEADING_STYLE: Style = Style::new().bold();
pub const PLAIN_STYLE: Style = Style::new();

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Writes text output. Every string is escaped, so input cannot inject terminal control sequences.
pub struct TextWriter<'w> {
    output: &'w mut dyn Write,
    has_color: bool,
}

impl TextWriter<'_> {
    pub fn write_line(&mut self, style: Style, text: impl Display) -> io::Result<()> {
        let style = if self.has_color { style } else { PLAIN_STYLE };
        writeln!(self.output, "{style}{}{style:#}", Escaped(&text.to_string()))
    }

    /// An indented line with a label in a column of its own.
    pub fn write_item(&mut self, style: Style, label: &str, text: impl Display) -> io::Result<()> {
        let style = if self.has_color { style } else { PLAIN_STYLE };
        writeln!(self.output, "  {style}{label:<12}{style:#}{}", Escaped(&text.to_string()))
    }

    pub fn write_blank_line(&mut self) -> io::Result<()> {
        writeln!(self.output)
    }
}

pub fn print_report(
    format: Format,
    data: &impl Serialize,
    write_text: impl FnOnce(&mut TextWriter) -> io::Result<()>,
) -> io::Result<()> {
    let has_color = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
    let mut output = BufWriter::new(io::stdout().lock());
    let written = match format {
        Format::Text => write_text(&mut TextWriter { output: &mut output, has_color }),
        Format::Json => write_json(&mut output, data),
    };
    match written.and_then(|()| output.flush()) {
        // The reader, such as `head`, closed the pipe.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// Whether `character` is outside printable ASCII, and is a control, bidirectional or otherwise invisible one.
pub fn is_hidden_character(character: char) -> bool {
    character > '~' && character.escape_debug().len() > 1
}

/// Also escapes the control and bidirectional characters that JSON permits in a string.
fn write_json(output: &mut impl Write, data: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_string_pretty(data)?;
    let mut written = 0;
    for (offset, character) in json.match_indices(is_hidden_character) {
        output.write_all(&json.as_bytes()[written..offset])?;
        character.encode_utf16().try_for_each(|unit| write!(output, "\\u{unit:04x}"))?;
        written = offset + character.len();
    }
    writeln!(output, "{}", &json[written..])
}

pub fn print_warning(message: &str) {
    anstream::eprintln!("{WARNING_STYLE}warning:{WARNING_STYLE:#} {}", Escaped(message));
}

pub fn print_error(message: &str) {
    anstream::eprintln!("{ERROR_STYLE}error:{ERROR_STYLE:#} {}", Escaped(message));
}

/// `namespace/name`, or the name alone.
pub fn format_qualified_name(namespace: Option<&str>, name: &str) -> String {
    namespace.map_or_else(|| name.to_owned(), |namespace| format!("{namespace}/{name}"))
}

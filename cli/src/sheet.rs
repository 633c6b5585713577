//! Reading and writing CSV, as spreadsheets do.

use std::io::{self, Read};

use anyhow::Result;
use csv::{ReaderBuilder, StringRecord, Terminator};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The rows of a table, one at a time.
pub struct Rows<'a>(csv::Reader<Box<dyn Read + 'a>>);

impl<'a> Rows<'a> {
    const SAMPLE_BYTES: u64 = 1 << 16;

    /// Cells are divided by the first of `delimiters` that the rows hold, or else by commas.
    /// Bytes that are not text become U+FFFD.
    pub fn new(source: impl Read + 'a, delimiters: &[u8]) -> Result<Self> {
        let mut decoding = DecodeReaderBytesBuilder::new();
        let text = decoding.encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(source);
        let mut text = LineFeeds { text, after_return: false };
        let mut sample = Vec::new();
        text.by_ref().take(Self::SAMPLE_BYTES).read_to_end(&mut sample)?;
        let delimiter = delimiter(&sample, delimiters);
        // A line feed after every row lets the reader's position count lines.
        let whole: Box<dyn Read> = Box::new(io::Cursor::new(sample).chain(text).chain(&b"\n"[..]));
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(delimiter).terminator(Terminator::Any(b'\n'));
        Ok(Self(builder.from_reader(whole)))
    }

    /// Reads the next row, and gives the number of its line. A blank line is no row, but `""` is.
    pub fn read(&mut self, row: &mut StringRecord) -> Result<Option<u64>> {
        while self.0.read_record(row)? {
            let blank = row.len() == 1 && !row[0].is_empty() && row[0].trim().is_empty();
            if !blank {
                return Ok(Some(self.0.position().line() - 1));
            }
        }
        Ok(None)
    }
}

/// Titles and headers may hold any mark, so the last rows of the sample decide.
fn delimiter(sample: &[u8], candidates: &[u8]) -> u8 {
    let lines = sample.rsplit(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    // The very last one may be cut short.
    let is_cut = sample.len() as u64 == Rows::SAMPLE_BYTES;
    let last = lines.take(1 + usize::from(is_cut)).last().unwrap_or_default();
    let unquoted = || last.trim_ascii().split(|&byte| byte == b'"').step_by(2);
    candidates.iter().copied().find(|byte| unquoted().any(|part| part.contains(byte))).unwrap_or(b',')
}

/// Turns CR LF and a lone CR into LF.
struct LineFeeds<R> {
    text: R,
    after_return: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.text.read(buffer)?;
            let mut kept = 0;
            for index in 0..count {
                let byte = buffer[index];
                if !(self.after_return && byte == b'\n') {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
                self.after_return = byte == b'\r';
            }
            if kept > 0 || count == 0 {
                return Ok(kept);
            }
        }
    }
}

/// A cell for text from a user or a model. The apostrophe stops a spreadsheet from running it as a formula.
pub fn text(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.into() }
}

/// The bytes of a CSV file.
pub fn write<R>(rows: impl IntoIterator<Item = R>) -> Result<Vec<u8>>
where
    R: IntoIterator<Item: AsRef<[u8]>>,
{
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.write_record(row))?;
    let mut bytes = writer.into_inner()?;
    // Without the mark, Excel reads the file in the system's code page.
    if !bytes.is_ascii() {
        bytes.splice(..0, "\u{feff}".bytes());
    }
    Ok(bytes)
}

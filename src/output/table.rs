use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;

/// Rows of text under a header, for a page or a CSV file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(header: impl IntoIterator<Item: ToString>) -> Self {
        Self { header: header.into_iter().map(|name| name.to_string()).collect(), rows: Vec::new() }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item: ToString>) {
        self.rows.push(row.into_iter().map(|cell| cell.to_string()).collect());
    }

    /// Saves it as CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front.
    pub fn save(&self, path: &Path) -> Result<()> {
        super::write_with(path, |file| {
            let mut writer = csv::Writer::from_writer(file);
            for row in std::iter::once(&self.header).chain(&self.rows) {
                writer.write_record(row.iter().map(|cell| inert(cell).into_owned()))?;
            }
            Ok(writer.flush()?)
        })
    }
}

fn inert(cell: &str) -> Cow<'_, str> {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']) && !cell.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{cell}").into() } else { cell.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_stay_text_and_numbers_stay_numbers() {
        let mut table = Table::new(["=1+1", "a,b"]);
        table.push(["-1.5e-3", "-1+1"]);
        table.push(["\t@SUM(A1)", "+x"]);
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table.csv");
        table.save(&path).unwrap();
        assert_eq!(std::fs::read_to_string(path).unwrap(), "'=1+1,\"a,b\"\n-1.5e-3,'-1+1\n'\t@SUM(A1),'+x\n");
    }
}

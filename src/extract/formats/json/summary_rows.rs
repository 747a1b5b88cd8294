//! Finds the first and last rows of a table that may not be records: a row of units, or a row of totals.

use super::records::RecordDocument;

/// Totals are often rounded.
const SUM_TOLERANCE: f64 = 0.001;
/// In a shorter table, a record is too likely to be the sum of the others by chance.
const MIN_ROWS: usize = 8;

impl RecordDocument<'_> {
    /// Returns the nodes of the summary rows. They are always kept, and if any exists, counts and ranges are uncertain.
    pub(super) fn find_summary_rows(&self) -> Vec<usize> {
        let records = &self.layout.records;
        if !self.is_table || records.len() < MIN_ROWS {
            return Vec::new();
        }
        let mut rows = records.iter().map(|&row| row as usize).filter(|&row| self.is_data_row(row));
        let first_row = rows.next();
        let last_row = rows.next_back();
        let min_non_empty_count =
            rows.step_by(records.len() / MIN_ROWS).map(|row| self.count_non_empty_cells(row)).min().unwrap_or(0);
        let is_sparse = |row: usize| 2 * self.count_non_empty_cells(row) <= min_non_empty_count;
        let totals_row =
            last_row.filter(|&row| is_sparse(row) || self.tree.iter_children(row).any(|cell| self.is_column_sum(cell)));
        first_row.filter(|&row| is_sparse(row)).into_iter().chain(totals_row).collect()
    }

    /// Returns whether `row` is neither blank nor a footer.
    pub(super) fn is_data_row(&self, row: usize) -> bool {
        self.tree.nodes[row].child_count > 1
            && self.tree.iter_children(row).any(|cell| !self.get_node_value(cell).is_empty())
    }

    fn count_non_empty_cells(&self, row: usize) -> usize {
        self.tree.iter_children(row).filter(|&cell| !self.get_node_value(cell).is_empty()).count()
    }

    /// Returns whether `cell` is the sum of the cells above it.
    fn is_column_sum(&self, cell: usize) -> bool {
        let field = self.layout.node_fields[cell];
        let is_column_max =
            self.layout.fields[field as usize].range.get_extremum_nodes().is_some_and(|[_, max_node]| max_node == cell);
        if !is_column_max {
            return false;
        }
        let parse_number = |node: usize| self.get_node_value(node).parse::<f64>().ok();
        let Some(total) = parse_number(cell) else { return false };
        let mut remainder = total;
        for value in (0..cell).rev().filter(|&node| self.layout.node_fields[node] == field).filter_map(parse_number) {
            remainder -= value;
            // A column of ascending ids returns here after two rows.
            if remainder < -total.abs() / 2.0 {
                return false;
            }
        }
        remainder.abs() <= SUM_TOLERANCE * total.abs()
    }

    fn get_node_value(&self, node: usize) -> &str {
        self.tree.nodes[node].get_value(&self.document.plain)
    }
}

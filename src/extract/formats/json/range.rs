//! The minimum and maximum value of a field.

/// A numeric value and the index of its node.
#[derive(Clone, Copy)]
pub struct RangeBound {
    pub value: f64,
    pub node: u32,
}

#[derive(Clone, Copy)]
pub enum NumericRange {
    /// No record has had a value yet.
    Unknown,
    Numbers {
        min: RangeBound,
        max: RangeBound,
    },
    NotNumeric,
}

impl NumericRange {
    /// Extends the range with `text`, the value of `node`.
    #[inline]
    pub fn add_value(&mut self, text: &str, node: u32) {
        let has_numeric_prefix = text.starts_with(|first_char: char| first_char.is_ascii_digit() || first_char == '-');
        let Some(value) = has_numeric_prefix.then(|| text.parse::<f64>().ok()).flatten() else {
            if !matches!(text, "" | "null" | "NA" | "NaN") {
                *self = Self::NotNumeric;
            }
            return;
        };
        let bound = RangeBound { value, node };
        match self {
            Self::Unknown => *self = Self::Numbers { min: bound, max: bound },
            Self::Numbers { min, .. } if value < min.value => *min = bound,
            Self::Numbers { max, .. } if value > max.value => *max = bound,
            _ => {}
        }
    }

    /// Returns the nodes of the minimum and the maximum, if the two values differ.
    pub fn get_extremum_nodes(&self) -> Option<[usize; 2]> {
        match self {
            Self::Numbers { min, max } if min.value < max.value => Some([min.node as usize, max.node as usize]),
            _ => None,
        }
    }
}

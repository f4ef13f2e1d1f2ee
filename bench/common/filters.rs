//! Which cases a program runs.

#[derive(clap::Args)]
pub struct Filters {
    /// Run only the cases whose names contain one of these.
    filters: Vec<String>,
}

impl Filters {
    pub fn admit(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter))
    }
}

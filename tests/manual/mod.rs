//! Each page of the manual, so that its samples run as doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    architecture: "docs/architecture.md",
    arrays: "docs/arrays.md",
    collectives: "docs/collectives.md",
    deployment: "docs/deployment.md",
    groups: "docs/groups.md",
    recipes: "docs/recipes.md",
    kernels: "docs/kernels.md",
    maps: "docs/maps.md",
    operators: "docs/operators.md",
    scans: "docs/scans.md",
}

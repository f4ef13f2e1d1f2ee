//! Prints the CUDA that an operator becomes, and snapshots it in a test. Neither needs a GPU or CUDA.

use redop::prelude::*;

#[reduction_op(identity = 0.0, commutative)]
fn hypotenuse(a: f32, b: f32) -> f32 {
    (a * a + b * b).sqrt()
}

fn main() -> Result<(), redop::TranslateError> {
    print!("{}", redop::cuda::source(&Hypotenuse)?);
    Ok(())
}

#[test]
fn the_cuda_source_is_as_reviewed() {
    insta::with_settings!({ snapshot_path => "../snapshots" }, {
        insta::assert_snapshot!("hypotenuse", redop::cuda::source(&Hypotenuse).unwrap());
    });
}

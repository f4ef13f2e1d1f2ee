//! Mean pooling of ragged embeddings: one vector for each sentence, from those of its tokens.

use half::bf16;
use redop::ops::Mean;
use redop::prelude::*;
use redop_runtime::{Device, Error};

const WIDTH: usize = 384;

fn main() -> Result<(), Error> {
    let device = Device::best()?;
    // Sentence i has the tokens from offset i to the next.
    let offsets = [0i32, 7, 8, 130, 171, 500];
    let embeddings: Vec<bf16> = (0..500 * WIDTH).map(|at| bf16::from_f32((at as f32 * 0.37).sin())).collect();

    let tokens = device.upload(&embeddings)?;
    let pooled =
        device.reduce_segments_along(&Mean, tokens.view(&[500, WIDTH])?, 0, &device.upload(&offsets)?)?;

    for (ends, vector) in offsets.windows(2).zip(pooled.to_vec()?.chunks(WIDTH)) {
        for (channel, &found) in vector.iter().enumerate() {
            let of_tokens =
                (ends[0]..ends[1]).map(|token| embeddings[token as usize * WIDTH + channel].to_f64());
            assert!((found.to_f64() - of_tokens.sum::<f64>() / f64::from(ends[1] - ends[0])).abs() < 1e-5);
        }
    }
    println!("on {device}: the means of {} sentences agree with a loop", offsets.len() - 1);
    Ok(())
}

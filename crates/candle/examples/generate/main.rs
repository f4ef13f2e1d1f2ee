//! Answers a prompt with a small chat model, through candle-transformers and redop's sampler.

mod model;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use candle_transformers::generation::{LogitsProcessor, Sampling};
use clap::Parser;
use redop_candle::Sampler;

use model::Model;

/// Answers a prompt with a small chat model, through candle-transformers and redop's sampler.
#[derive(Parser)]
struct Arguments {
    #[arg(default_value = "Why is the sky blue?")]
    prompt: String,
    /// A name on the Hugging Face Hub, or a folder with config.json, tokenizer.json and model.safetensors.
    #[arg(long, default_value = "HuggingFaceTB/SmolLM2-135M-Instruct")]
    model: String,
    /// The most tokens to generate.
    #[arg(long, default_value_t = 100)]
    tokens: usize,
    /// 0 is greedy.
    #[arg(long, default_value_t = 0.7)]
    temperature: f64,
    #[arg(long, default_value_t = 50)]
    top_k: usize,
    #[arg(long, default_value_t = 0.9)]
    top_p: f64,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Sample greedily, and fail unless candle alone gives the same tokens.
    #[arg(long, conflicts_with = "temperature")]
    check: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let mut sampler = Sampler::new(arguments.seed)
        .with_temperature(if arguments.check { 0.0 } else { arguments.temperature })?
        .with_top_k(arguments.top_k)?
        .with_top_p(arguments.top_p)?;
    let model = Model::load(&arguments.model, Device::cuda_if_available(0)?)?;

    let ours = model.answer(&arguments.prompt, arguments.tokens, |logits| sampler.sample(logits))?;
    println!("{}", model.decode(&ours)?);

    if arguments.check {
        let mut alone = LogitsProcessor::from_sampling(0, Sampling::ArgMax);
        let theirs = model.answer(&arguments.prompt, arguments.tokens, |logits| {
            Tensor::new(alone.sample(logits)?, logits.device())
        })?;
        ensure!(!ours.is_empty(), "there are no tokens to compare");
        ensure!(ours == theirs, "redop chose {ours:?}, but candle chose {theirs:?}");
        println!("candle alone gives the same {} tokens", ours.len());
    }
    Ok(())
}

//! A Llama model that chats in SmolLM2's format.

use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, ensure};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::llama::{Cache, Config, Llama, LlamaConfig, LlamaEosToks};
use hf_hub::api::sync::ApiBuilder;
use tokenizers::Tokenizer;

pub struct Model {
    llama: Llama,
    config: Config,
    tokenizer: Tokenizer,
    device: Device,
}

impl Model {
    /// `name` is a folder, or else a model on the Hugging Face Hub.
    pub fn load(name: &str, device: Device) -> Result<Self> {
        let read = |file| -> Result<Vec<u8>> { Ok(std::fs::read(locate(name, file)?)?) };
        let read = |file| read(file).with_context(|| format!("cannot get {file} of {name}"));
        let config = serde_json::from_slice::<LlamaConfig>(&read("config.json")?)?.into_config(false);
        let tokenizer = Tokenizer::from_bytes(read("tokenizer.json")?).map_err(Error::msg)?;
        let weights = VarBuilder::from_buffered_safetensors(read("model.safetensors")?, DType::F32, &device)?;
        Ok(Self { llama: Llama::load(weights, &config)?, config, tokenizer, device })
    }

    /// The answer's tokens. `sample` turns logits into a token, which goes back into the model from the same device.
    pub fn answer(
        &self,
        prompt: &str,
        most: usize,
        mut sample: impl FnMut(&Tensor) -> candle_core::Result<Tensor>,
    ) -> Result<Vec<u32>> {
        let chat = format!("<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n");
        let chat = self.tokenizer.encode(chat, false).map_err(Error::msg)?;
        let limit = self.config.max_position_embeddings;
        ensure!(chat.len().saturating_add(most) <= limit, "the model takes at most {limit} tokens in all");

        let mut cache = Cache::new(true, DType::F32, &self.config, &self.device)?;
        let mut input = Tensor::new(chat.get_ids(), &self.device)?.unsqueeze(0)?;
        let (mut position, mut answer) = (0, Vec::new());
        while answer.len() < most {
            let logits = self.llama.forward(&input, position, &mut cache)?.squeeze(0)?;
            position += input.dim(1)?;
            let token = sample(&logits)?;
            input = token.reshape((1, 1))?;
            match token.to_scalar()? {
                token if self.is_end(token) => break,
                token => answer.push(token),
            }
        }
        Ok(answer)
    }

    pub fn decode(&self, tokens: &[u32]) -> Result<String> {
        self.tokenizer.decode(tokens, true).map_err(Error::msg)
    }

    fn is_end(&self, token: u32) -> bool {
        match &self.config.eos_token_id {
            Some(LlamaEosToks::Single(end)) => token == *end,
            Some(LlamaEosToks::Multiple(ends)) => ends.contains(&token),
            None => false,
        }
    }
}

/// Downloads go to the Hub's usual cache.
fn locate(name: &str, file: &str) -> Result<PathBuf> {
    if Path::new(name).is_dir() {
        return Ok(Path::new(name).join(file));
    }
    Ok(ApiBuilder::from_env().build()?.model(name.into()).get(file)?)
}

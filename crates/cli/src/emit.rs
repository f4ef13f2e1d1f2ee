//! `redop emit`. It needs no GPU, and needs NVRTC only to compile.

use std::io::Write;

use clap::{Args, ValueEnum};
use redop::ops;
use redop::prelude::*;
use redop_runtime::inspect::{KernelSource, Target};
use redop_runtime::{Order, Plan};

use crate::Error;
use crate::dtype::{Dtype, with_type};

#[derive(Args)]
pub struct Options {
    #[arg(ignore_case = true)]
    operator: Operator,
    /// The type of the elements
    #[arg(long = "type", value_name = "TYPE", default_value = "f32", ignore_case = true)]
    dtype: Dtype,
    /// What to print
    #[arg(long, default_value = "source")]
    show: Show,
    /// The shape of a row-major input
    #[arg(long, value_delimiter = ',', default_value = "268435456")]
    shape: Vec<usize>,
    /// The axes to reduce [default: all]
    #[arg(long, value_delimiter = ',')]
    axes: Option<Vec<usize>>,
    /// Follow Order::Pairwise
    #[arg(long)]
    pairwise: bool,
    /// The GPU's compute capability, as 90 or sm_90
    #[arg(long, default_value = "90", value_parser = |text: &str| text.trim_start_matches("sm_").parse::<u32>())]
    arch: u32,
    /// The GPU's multiprocessors
    #[arg(long, default_value = "132", value_parser = clap::value_parser!(u32).range(1..=1 << 16))]
    multiprocessors: u32,
}

#[derive(Clone, Copy, ValueEnum)]
enum Show {
    Source,
    Ptx,
    Registers,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
#[value(rename_all = "verbatim")]
enum Operator {
    Sum,
    Product,
    ScaledSum,
    Dot,
    Mean,
    Variance,
    StdDev,
    Norm2,
    LogSumExp,
    Min,
    Max,
    AbsMax,
    ArgMin,
    ArgMax,
    /// TopK<8>
    TopK,
    Any,
    All,
    CountNonZero,
    BitAnd,
    BitOr,
    BitXor,
}

type Planned = Result<(Plan, Vec<KernelSource>), Error>;

impl Options {
    fn plan<T: DeviceValue>(&self, op: impl Reduction<T>) -> Planned {
        let axes = self.axes.clone().unwrap_or_else(|| (0..self.shape.len()).collect());
        let order = if self.pairwise { Order::Pairwise } else { Order::Fastest };
        Ok(Target::new(self.arch, self.multiprocessors).plan(&op, &self.shape, &axes, order)?)
    }

    fn plan_operator(&self) -> Planned {
        macro_rules! any_type {
            ($op:expr) => {
                with_type!(self.dtype, T => self.plan::<T>($op))
            };
        }
        let refused = || Error::NotAnInteger {
            operator: format!("{:?}", self.operator),
            dtype: self.dtype.to_string(),
        };
        match self.operator {
            Operator::Sum => any_type!(ops::Sum),
            Operator::Product => any_type!(ops::Product),
            Operator::ScaledSum => {
                with_type!(self.dtype, T => self.plan::<T>(ops::ScaledSum { by: Scalar::ONE }))
            }
            Operator::Dot => with_type!(self.dtype, T => self.plan::<(T, T)>(ops::Dot)),
            Operator::Mean => any_type!(ops::Mean),
            Operator::Variance => any_type!(ops::Variance::default()),
            Operator::StdDev => any_type!(ops::StdDev::default()),
            Operator::Norm2 => any_type!(ops::Norm2),
            Operator::LogSumExp => any_type!(ops::LogSumExp),
            Operator::Min => any_type!(ops::Min),
            Operator::Max => any_type!(ops::Max),
            Operator::AbsMax => any_type!(ops::AbsMax),
            Operator::ArgMin => any_type!(ops::ArgMin),
            Operator::ArgMax => any_type!(ops::ArgMax),
            Operator::TopK => any_type!(ops::TopK::<8>),
            Operator::Any => any_type!(ops::Any),
            Operator::All => any_type!(ops::All),
            Operator::CountNonZero => any_type!(ops::CountNonZero),
            Operator::BitAnd => {
                with_type!(self.dtype, T => self.plan::<T>(ops::BitAnd), floats => Err(refused()))
            }
            Operator::BitOr => {
                with_type!(self.dtype, T => self.plan::<T>(ops::BitOr), floats => Err(refused()))
            }
            Operator::BitXor => {
                with_type!(self.dtype, T => self.plan::<T>(ops::BitXor), floats => Err(refused()))
            }
        }
    }
}

pub fn run(options: &Options, out: &mut impl Write) -> Result<(), Error> {
    let (plan, kernels) = options.plan_operator()?;
    writeln!(out, "// {plan}")?;
    for kernel in kernels {
        match options.show {
            Show::Source => writeln!(out, "{}", kernel.source())?,
            Show::Ptx => writeln!(out, "{}", kernel.compile(options.arch)?.ptx)?,
            Show::Registers => {
                let log = kernel.compile(options.arch)?.log;
                let lines =
                    log.lines().filter(|line| line.contains(" registers") || line.contains(" spill "));
                let facts: Vec<_> = lines
                    .map(|line| line.rsplit(':').next().unwrap_or(line).trim_start_matches([' ', '.']))
                    .collect();
                writeln!(out, "{}: {}", kernel.name(), facts.join("; "))?;
            }
        }
    }
    Ok(())
}

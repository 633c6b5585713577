//! How pixels of 0 to 255 become an input's values.

use anyhow::{Result, bail, ensure};
use flintlite::DataType;

use crate::input::InputArgs;
use crate::model::{Normalization, Port};
use crate::terminal::{self, counted};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Preset {
    Signed,
    Unit,
    Raw,
    Imagenet,
}

impl Preset {
    /// For channels in RGB order.
    pub fn normalization(self) -> Normalization {
        let (mean, std) = match self {
            Self::Signed => (vec![127.5], vec![127.5]),
            Self::Unit => (vec![0.0], vec![255.0]),
            Self::Raw => (vec![0.0], vec![1.0]),
            Self::Imagenet => (vec![123.675, 116.28, 103.53], vec![58.395, 57.12, 57.375]),
        };
        Normalization { mean, std }
    }
}

/// For this many channels, in the input's order. `None` where pixels are the input's own integers.
pub fn choose(port: &Port, args: &InputArgs, channels: usize) -> Result<Option<Normalization>> {
    let or = |values: &[f32], default| if values.is_empty() { vec![default] } else { values.to_vec() };
    let chosen = match (args.normalize, &port.hints.normalization) {
        (Some(preset), _) => {
            let mut chosen = preset.normalization();
            if args.bgr {
                chosen.mean.reverse();
                chosen.std.reverse();
            }
            chosen
        }
        _ if !args.mean.is_empty() || !args.std.is_empty() => {
            Normalization { mean: or(&args.mean, 0.0), std: or(&args.std, 1.0) }
        }
        (_, Some(_)) if port.is_whole() => return Ok(None),
        (_, Some(stated)) => Normalization { mean: or(&stated.mean, 0.0), std: or(&stated.std, 1.0) },
        // Calibration spreads the pixels over all 8 bits, however they were normalised before.
        (_, None) if port.is_whole() || port.dtype.bits() == 8 => {
            let range = if port.dtype == DataType::I8 { "-128 to 127" } else { "0 to 255" };
            terminal::note(&format!(
                "no metadata says how to normalise {:?}; assuming pixels stored as {range} (see --normalize)",
                port.name
            ));
            return Ok(None);
        }
        (_, None) => bail!(
            "no metadata says how to normalise its pixels; add --normalize signed (-1 to 1), unit (0 to 1), \
             raw (0 to 255) or imagenet, or --mean and --std"
        ),
    };
    ensure!(!chosen.std.contains(&0.0), "a standard deviation of 0 cannot divide");
    for (what, count) in [("mean", chosen.mean.len()), ("standard deviation", chosen.std.len())] {
        ensure!(
            count == 1 || count == channels || count == 4 && port.shape.contains(&4),
            "the {what} has {count} values, but the picture is given as {}",
            counted(channels, "channel")
        );
    }
    Ok(Some(chosen))
}

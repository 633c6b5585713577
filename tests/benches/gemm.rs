//! Times each matrix kernel that this CPU has, in G multiply-adds a second on one thread.

use std::time::{Duration, Instant};

use flintlite_kernels::gemm::{Epilogue, Input, Output, Problem, Product, WeightFormat, Weights};
use flintlite_kernels::post::{Clamp, Requantize};
use flintlite_kernels::testing::Random;
use flintlite_kernels::{Cpu, Isa, Number, Quantized};

/// Rows, depth and columns: layers of MobileNetV2 from first to last, then a language model's.
const SHAPES: [[usize; 3]; 5] =
    [[3136, 32, 144], [196, 384, 64], [49, 160, 960], [64, 512, 1024], [1, 512, 1024]];

fn rate(cpu: &Cpu, problem: &Problem) -> f64 {
    let product = Product::new(cpu.isa, 1, problem).unwrap();
    let [input, stored] =
        [problem.window.pixels(), problem.columns].map(|n| Random(1).floats(n * problem.depth()));
    let mut packed = vec![0; product.packed_len()];
    let mut sums = vec![0; product.sums_len()];
    let mut output = vec![0u32; problem.window.pixels() * problem.columns];
    let mut scratch = vec![0; product.scratch_len()];
    let output = &mut bytemuck::cast_slice_mut(&mut output)
        [..problem.window.pixels() * problem.columns * problem.output.bytes()];
    let weights = Weights { bytes: bytemuck::cast_slice(&stored), ..Weights::default() };
    product.pack(&weights, &mut packed);
    product.sum_columns(&weights, &mut sums);
    let weights = Weights { packed: &packed, sums: &sums, ..weights };
    let epilogue = Epilogue { scales: &[0.01], factor: 1.0, ..Epilogue::default() };
    let mut best = Duration::MAX;
    let began = Instant::now();
    while began.elapsed() < Duration::from_millis(50) {
        let started = Instant::now();
        product.run(cpu, bytemuck::cast_slice(&input), &weights, &epilogue, output, &mut scratch);
        best = best.min(started.elapsed());
    }
    problem.multiply_adds() as f64 / best.as_nanos() as f64
}

fn main() {
    let floats = Output::Floats(Clamp::NONE);
    let bytes = WeightFormat::Bytes(Quantized::plain(Number::I8));
    let flavours = [
        ("f32", Input::Floats, WeightFormat::F32, floats),
        (
            "int8",
            Input::Bytes(Quantized::plain(Number::I8)),
            bytes,
            Output::Bytes(Requantize::new(0, -128, 127)),
        ),
        ("int16x8", Input::Shorts, bytes, Output::Shorts(Requantize::new(0, -32768, 32767))),
        ("dynamic int8", Input::Floats, bytes, floats),
        ("dynamic int4", Input::Floats, WeightFormat::Nibbles { block: 32 }, floats),
    ];
    println!(
        "{:24}{}",
        "",
        SHAPES.map(|[rows, depth, columns]| format!("{:>14}", format!("{rows}x{depth}x{columns}"))).concat()
    );
    for cpu in Isa::available().map(|isa| Cpu::new(isa, 1)) {
        for (name, input, format, output) in flavours {
            let cell = |[rows, depth, columns]: [usize; 3]| {
                format!(
                    "{:14.1}",
                    rate(&cpu, &Problem { input, format, output, ..Problem::new(rows, depth, columns) })
                )
            };
            println!("{:11}{name:13}{}", cpu.isa.level().name(), SHAPES.map(cell).concat());
        }
    }
}

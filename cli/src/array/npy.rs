//! NumPy's `.npy` and `.npz` files.

use std::io::{Cursor, Read, Write};

use anyhow::{Context, Result, bail, ensure};
use flintlite::DataType::{
    self, Bf16, Bool, Complex64, Complex128, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64,
};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use zip::write::SimpleFileOptions;

use super::{Array, is_integer};

/// How a `.npy` file starts.
pub const MAGIC: &[u8] = b"\x93NUMPY";

const TYPES: [(DataType, &str); 14] = [
    (Bool, "b1"),
    (I8, "i1"),
    (I16, "i2"),
    (I32, "i4"),
    (I64, "i8"),
    (U8, "u1"),
    (U16, "u2"),
    (U32, "u4"),
    (U64, "u8"),
    (F16, "f2"),
    (F32, "f4"),
    (F64, "f8"),
    (Complex64, "c8"),
    (Complex128, "c16"),
];

pub fn read(mut file: Vec<u8>) -> Result<Array> {
    let mut bytes = &file[..];
    let header = NpyHeader::from_reader(&mut bytes).context("it is no valid .npy file")?;
    let DType::Plain(kind) = header.dtype() else { bail!("it holds records; save a plain array") };
    let width = kind.num_bytes().context("it holds pickled objects; save a plain array")?;
    let shape: Vec<usize> =
        header.shape().iter().map(|&length| length.try_into()).collect::<Result<_, _>>()?;
    let needed = super::elements(&shape)?.saturating_mul(width);
    ensure!(width > 0, "its elements have no bytes");
    ensure!(
        bytes.len() >= needed,
        "it is cut off: shape {shape:?} takes {needed} bytes, not {}",
        bytes.len()
    );
    let mut data = match header.order() {
        Order::C => {
            file.drain(..file.len() - bytes.len());
            file.truncate(needed);
            file
        }
        Order::Fortran => row_major(&bytes[..needed], &shape, width),
    };
    if kind.endianness() == Endianness::Big {
        let unit = match kind.type_char() {
            TypeChar::UnicodeStr => 4,
            TypeChar::ByteStr => 1,
            TypeChar::Complex => width / 2,
            _ => width,
        };
        data.chunks_mut(unit).for_each(<[u8]>::reverse);
    }
    let strings = |decode: fn(&[u8]) -> Vec<u8>| {
        let unpadded = |mut text: Vec<u8>| {
            text.truncate(text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
            text
        };
        Array::of_strings(&shape, &data.chunks(width).map(decode).map(unpadded).collect::<Vec<_>>())
    };
    match (kind.type_char(), TYPES.iter().find(|row| kind.to_string()[1..] == *row.1)) {
        (TypeChar::ByteStr, _) => strings(<[u8]>::to_vec),
        (TypeChar::UnicodeStr, _) => strings(utf32_to_utf8),
        (_, Some(&(dtype, _))) => Array::new(dtype, &shape, data),
        (_, None) => bail!("it holds NumPy's type {kind}, which no tensor has"),
    }
}

fn utf32_to_utf8(bytes: &[u8]) -> Vec<u8> {
    let decode = |&word| char::from_u32(u32::from_le_bytes(word)).unwrap_or(char::REPLACEMENT_CHARACTER);
    bytes.as_chunks().0.iter().map(decode).collect::<String>().into_bytes()
}

/// Reorders elements whose first axis runs fastest.
fn row_major(bytes: &[u8], shape: &[usize], width: usize) -> Vec<u8> {
    let element = |mut index: usize| {
        let source = shape.iter().rev().fold(0, |source, &length| {
            let coordinate = index % length;
            index /= length;
            source * length + coordinate
        });
        &bytes[source * width..][..width]
    };
    (0..bytes.len() / width).flat_map(element).copied().collect()
}

pub fn read_archive(bytes: &[u8]) -> Result<Vec<(String, Array)>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).context("it is no valid .npz file")?;
    let count = archive.len();
    let entry = |index| {
        let mut file = archive.by_index(index)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let name = file.name()?;
        let name = name.strip_suffix(".npy").unwrap_or(&name);
        Ok((name.into(), read(bytes).with_context(|| format!("array {name:?}"))?))
    };
    (0..count).map(entry).collect()
}

pub fn write_archive(arrays: &[(String, &Array)]) -> Result<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, array) in arrays {
        let bytes = write(array).with_context(|| format!("output {name:?}"))?;
        archive.start_file(format!("{name}.npy"), stored.large_file(bytes.len() >= u32::MAX as usize))?;
        archive.write_all(&bytes)?;
    }
    Ok(archive.finish()?.into_inner())
}

pub fn write(array: &Array) -> Result<Vec<u8>> {
    let with_header = |code: &str, data: &[u8]| {
        let shape: Vec<_> = array.shape.iter().map(|&length| length as u64).collect();
        let options = WriteOptions::new_header_only().dtype(DType::Plain(code.parse()?)).shape(&shape);
        Ok([&options.writer(Vec::new()).write_header_only()?, data].concat())
    };
    let widened = |dtype| write(&Array::encode(dtype, &array.shape, array.numbers())?);
    match (array.dtype, TYPES.iter().find(|row| row.0 == array.dtype)) {
        (dtype, Some((_, code))) => {
            with_header(&format!("{}{code}", if dtype.bits() == 8 { '|' } else { '<' }), &array.bytes)
        }
        (DataType::String, _) => {
            let strings = array.strings();
            let width = strings.iter().map(|text| text.len()).max().unwrap_or(0).max(1);
            let padded =
                strings.iter().flat_map(|text| text.iter().copied().chain(std::iter::repeat(0)).take(width));
            with_header(&format!("|S{width}"), &padded.collect::<Vec<_>>())
        }
        (Bf16, _) => widened(F32),
        (dtype, _) if is_integer(dtype) => widened(I8),
        (dtype, _) => bail!("NumPy has no type for {dtype}"),
    }
}

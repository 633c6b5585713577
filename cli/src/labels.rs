//! Class names, from a file or from the model, and how they line up with a model's classes.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;
use flintlite::Model;
use serde_json::Value;

use crate::array::json::Document;
use crate::files;
use crate::model::{self, Port};
use crate::sheet::Rows;

/// What a list may start with that a model has no class for.
const BACKGROUNDS: [&str; 6] = ["", "???", "background", "bg", "dummy", "unlabeled"];
/// The names of a table's column of labels, the likeliest first.
const HEADINGS: [&str; 10] = [
    "display_name",
    "name",
    "class_name",
    "label_name",
    "label",
    "class",
    "category",
    "names",
    "labels",
    "classes",
];

/// Names by class.
pub type Names<'a> = BTreeMap<usize, &'a str>;

pub enum Labels {
    /// A name a line. Empty lines are kept.
    Listed(Vec<String>),
    /// Names with their numbers, which may have gaps. Never empty.
    Numbered(BTreeMap<usize, String>),
}

impl Labels {
    pub fn open(path: &Path) -> Result<Self> {
        Self::parse(&files::read(path)?).with_context(|| path.display().to_string())
    }

    /// The file that the metadata ties to an output.
    pub fn of_port(model: &Model, port: &Port) -> Option<Self> {
        Self::parse(&model::embedded_file(model, port.hints.labels.as_ref()?)?).ok()
    }

    /// An embedded file that is named as a list of labels.
    pub fn of_model(model: &Model) -> Option<Self> {
        // Ultralytics lists the names in its `metadata.json`.
        let is_list = |name: &String| name.to_lowercase().contains("label") || name == "metadata.json";
        let name = model::embedded_files(model).into_iter().find(is_list)?;
        Self::parse(&model::embedded_file(model, &name)?).ok()
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let text = files::text(bytes)?.replace("\r\n", "\n").replace('\r', "\n");
        let text = text.trim_end();
        ensure!(!text.is_empty(), "it holds no labels");
        if text.trim_start().starts_with(['[', '{', '/']) && Document::parse(text).is_ok() {
            return from_json(&json5::from_str(text)?).context("it is JSON, but holds no list of names");
        }
        let labels = from_table(text).or_else(|| from_numbered_lines(text));
        Ok(labels.unwrap_or_else(|| Self::Listed(text.lines().map(unquoted).collect())))
    }

    /// How many classes it names.
    pub fn count(&self) -> usize {
        self.as_written().len()
    }

    /// For a model that does not say how many classes it has.
    pub fn as_written(&self) -> Names<'_> {
        match self {
            Self::Listed(lines) => by_position(lines.iter().map(String::as_str)),
            Self::Numbered(names) => names.iter().map(|(&class, name)| (class, &**name)).collect(),
        }
    }

    /// The names for a model with this many classes. A list of another length would name the wrong ones.
    pub fn fit(&self, classes: usize) -> Result<Names<'_>> {
        let names = match self {
            Self::Listed(lines) => fit_lines(lines, classes),
            Self::Numbered(_) => fit_numbers(self.as_written(), classes),
        };
        names.with_context(|| format!("it names {} classes, but the model has {classes}", self.count()))
    }

    /// As [`Labels::fit`], but numbered names may cover only a few classes, as a detector's often do.
    pub fn fit_some(&self, classes: usize) -> Result<Names<'_>> {
        const COCO_NAMES: usize = 80;
        const COCO_IDS: [usize; 2] = [90, 91];
        let names = self.as_written();
        // Only a class 0 that is a real one shows where the numbers start.
        let is_part = matches!(self, Self::Numbered(_))
            && names.get(&0).is_some_and(|name| !is_background(name))
            && end(&names) < classes;
        if is_part && names.len() == COCO_NAMES && end(&names) == COCO_NAMES && COCO_IDS.contains(&classes) {
            bail!("it numbers 80 classes in a row, but the model has {classes}, with COCO's gaps");
        }
        if is_part { Ok(names) } else { self.fit(classes) }
    }
}

fn by_position<'a>(names: impl IntoIterator<Item = &'a str>) -> Names<'a> {
    names.into_iter().enumerate().filter(|(_, name)| !name.is_empty()).collect()
}

/// One more than the last class.
fn end(names: &Names) -> usize {
    names.last_key_value().map_or(0, |(last, _)| last + 1)
}

fn is_background(name: &str) -> bool {
    BACKGROUNDS.contains(&name.to_lowercase().trim_matches('_'))
}

/// The rank of a column's heading among [`HEADINGS`].
fn heading(cell: &str) -> Option<usize> {
    let cell = cell.trim().to_lowercase().replace([' ', '-'], "_");
    HEADINGS.iter().position(|heading| *heading == cell)
}

/// An empty line may stand for a class, for nothing, or between the list and a title or a remark.
fn fit_lines(lines: &[String], classes: usize) -> Option<Names<'_>> {
    let all: Vec<_> = lines.iter().map(String::as_str).collect();
    if let ([foreground], 2) = (&all[..], classes) {
        return Some([(1, *foreground)].into());
    }
    let filled: Vec<_> = all.iter().copied().filter(|name| !name.is_empty()).collect();
    let longest_block = all.split(|name| name.is_empty()).max_by_key(|block| block.len())?;
    [&all, &filled, longest_block].into_iter().find_map(|names| {
        let (surplus, names) = names.split_at(names.len().checked_sub(classes)?);
        let is_spare = |name: &&str| is_background(name) || heading(name).is_some();
        surplus.iter().all(is_spare).then(|| by_position(names.iter().copied()))
    })
}

fn fit_numbers(names: Names<'_>, classes: usize) -> Option<Names<'_>> {
    if end(&names) == classes {
        return Some(names);
    }
    let starts_at_one = end(&names) == classes + 1 && names.get(&0).is_none_or(|name| is_background(name));
    let lowered = |(number, name): (usize, _)| Some((number.checked_sub(1)?, name));
    starts_at_one.then(|| names.into_iter().filter_map(lowered).collect())
}

/// Spreadsheets quote a name that holds a comma.
fn unquoted(line: &str) -> String {
    let line = line.trim();
    let inner = line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.map_or_else(|| line.into(), |inner| inner.replace("\"\"", "\""))
}

/// A class's number, as a person or a spreadsheet writes it.
fn number(cell: &str) -> Option<usize> {
    let cell = cell.trim();
    Some(cell.strip_suffix(".0").unwrap_or(cell).parse::<u32>().ok()? as usize)
}

/// Names may start with numbers too, as "10 km/h" does, but hardly with distinct ones from 0 or 1.
fn numbered(pairs: Vec<(usize, String)>) -> Option<Labels> {
    let count = pairs.len();
    let names: BTreeMap<_, _> = pairs.into_iter().collect();
    (names.len() == count && *names.first_key_value()?.0 <= 1).then_some(Labels::Numbered(names))
}

/// Lines such as `0 ant`, `1: bee` or `2,cat, tabby`, with at most a heading above them.
fn from_numbered_lines(text: &str) -> Option<Labels> {
    let pair = |line: &str| {
        let (first, name) = line.trim().split_once([' ', '\t', ':', ',', ';'])?;
        Some((number(first.trim_end_matches(['.', ')']))?, unquoted(name)))
    };
    let mut lines = text.lines().filter(|line| !line.trim().is_empty()).peekable();
    lines.next_if(|line| {
        line.split([' ', '\t', ':']).any(|word| heading(word).is_some()) && pair(line).is_none()
    });
    numbered(lines.map(pair).collect::<Option<_>>()?)
}

/// Rows of several cells, with a column of numbers or a header to tell them from names that hold commas.
fn from_table(text: &str) -> Option<Labels> {
    let mut reader = Rows::new(text.as_bytes(), b"\t;|").ok()?;
    let mut rows = Vec::<Vec<String>>::new();
    let mut row = StringRecord::new();
    while reader.read(&mut row).ok()?.is_some() {
        let mut cells: Vec<_> = row.iter().map(unquoted).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        rows.extend(Some(cells).filter(|cells| !cells.is_empty()));
    }
    let width = rows.last()?.len();
    let titles = rows.iter().take_while(|row| row.len() == 1).count();
    let (first, others) = rows[titles..].split_first()?;
    if first.len() != width || others.iter().any(|row| row.len() != width) {
        return None;
    }
    let holds_numbers = |column: usize| others.iter().all(|row| number(&row[column]).is_some());
    let numbers = (0..width).find(|&column| !others.is_empty() && holds_numbers(column));
    let mut named = (0..width).filter(|&column| !holds_numbers(column));
    let headed = named.clone().filter_map(|column| Some((heading(&first[column])?, column))).min();
    let names = headed.map(|(_, column)| column).or(named.next_back())?;
    let has_header = numbers.map_or(headed.is_some(), |column| number(&first[column]).is_none());
    let body = &rows[titles + usize::from(has_header)..];
    let pairs =
        |column: usize| body.iter().map(|row| Some((number(&row[column])?, row[names].clone()))).collect();
    let listed = || has_header.then(|| Labels::Listed(body.iter().map(|row| row[names].clone()).collect()));
    numbers.and_then(pairs).and_then(numbered).or_else(listed)
}

/// A list of names, an object from numbers to names or from names to numbers, or a member that is one.
fn from_json(value: &Value) -> Option<Labels> {
    // Keras pairs each name with a WordNet id before it.
    let name =
        |item: &Value| Some(item.as_array().map_or(Some(item), |list| list.last())?.as_str()?.to_string());
    if let Value::Array(items) = value {
        return items.iter().map(name).collect::<Option<_>>().map(Labels::Listed);
    }
    let object = value.as_object()?;
    let pair = |(key, item): (&String, &Value)| match item.as_u64() {
        Some(class) => Some((usize::try_from(u32::try_from(class).ok()?).ok()?, key.clone())),
        None => Some((number(key)?, name(item)?)),
    };
    let is_list = |key: &str| key == "id2label" || heading(key).is_some();
    let member = || object.iter().filter(|(key, _)| is_list(key)).find_map(|(_, member)| from_json(member));
    object.iter().map(pair).collect::<Option<_>>().and_then(numbered).or_else(member)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(text: &str, classes: usize) -> Result<Vec<String>> {
        let labels = Labels::parse(text.as_bytes())?;
        Ok(labels.fit_some(classes)?.into_iter().map(|(class, name)| format!("{class}={name}")).collect())
    }

    #[test]
    fn lists_as_people_save_them() {
        let forms = [
            "ant\nbee, wild\ncat",
            "\u{feff}ant \r\nbee, wild\r\ncat\r\n\r\n",
            "ant\rbee, wild\rcat\r",
            "ant\n\nbee, wild\n\ncat",
            "\nant\nbee, wild\ncat",
            "ant\nbee, wild\ncat\n\nClass 255 is ignored.",
            "__background__\nant\nbee, wild\ncat",
            "Label\n???\nant\n\"bee, wild\"\ncat",
            "0 ant\n1  bee, wild\n2 cat",
            "1. ant\n2. bee, wild\n3. cat",
            "names:\n  0: ant\n  1: bee, wild\n  2: cat",
            "0,ant\n1,bee, wild\n2,cat",
            "2;cat\n0;ant\n1;bee, wild",
            "Animals,,\n,,\nid,name,\n0,ant,\n1,\"bee, wild\",\n2,cat,\n,,",
            "index,mid,display_name\n0,/m/0,ant\n1,/m/1,\"bee, wild\"\n2,/m/2,cat",
            "Name\tColour\nant\tred\nbee, wild\tyellow\ncat\tblack",
            "name,id\nant,1\n\"bee, wild\",2\ncat,3",
            r#"["ant", "bee, wild", "cat"]"#,
            r#"{"0": ["n0", "ant"], "1": ["n1", "bee, wild"], "2": ["n2", "cat"]}"#,
            "// animals\n['ant', 'bee, wild', 'cat',]",
            r#"{"cat": 2, "ant": 0, "bee, wild": 1}"#,
            r#"{"model_type": "vit", "id2label": {"0": "ant", "1": "bee, wild", "2": "cat"}}"#,
        ];
        for text in forms {
            assert_eq!(fitted(text, 3).expect(text), ["0=ant", "1=bee, wild", "2=cat"], "{text:?}");
        }
    }

    #[test]
    fn names_that_look_like_numbers_or_tables_stay_whole() {
        assert_eq!(fitted("10 km/h\n20 km/h", 2).unwrap(), ["0=10 km/h", "1=20 km/h"]);
        assert_eq!(fitted("0\n1", 2).unwrap(), ["0=0", "1=1"]);
        assert_eq!(fitted("cat, tabby\ndog, pug", 2).unwrap(), ["0=cat, tabby", "1=dog, pug"]);
        assert_eq!(fitted("[PAD]\nname", 2).unwrap(), ["0=[PAD]", "1=name"]);
        assert_eq!(fitted("ant\n\ncat", 3).unwrap(), ["0=ant", "2=cat"]);
    }

    #[test]
    fn a_part_of_a_list_must_show_where_it_starts() {
        assert_eq!(fitted("0;person\n16;cat", 90).unwrap(), ["0=person", "16=cat"]);
        let coco: String = (0..80).map(|class| format!("{class} thing\n")).collect();
        for text in ["person\ncat", "???\nperson", "1 person\n17 cat", "0 background\n17 cat", &coco] {
            assert!(fitted(text, 90).is_err(), "{text:?}");
        }
    }
}

//! Finds each layer's twin in the other model.

use std::collections::{BTreeSet, HashMap};

use super::layers::{Form, Layer};

#[derive(Clone, Copy)]
pub struct Twin {
    pub layer: usize,
    pub is_by_name: bool,
}

struct Pairing<'a> {
    a: &'a [Layer],
    b: &'a [Layer],
    twins: Vec<Option<Twin>>,
    is_taken: Vec<bool>,
}

/// A twin in `b` for each layer of `a` that has one. Both start with their inputs, in the same order.
pub fn pair(a: &[Layer], b: &[Layer]) -> Vec<Option<Twin>> {
    let mut pairing = Pairing { a, b, twins: vec![None; a.len()], is_taken: vec![false; b.len()] };
    for input in (0..a.len().min(b.len())).take_while(|&index| a[index].node.is_none()) {
        let is_by_name = a[input].names.iter().any(|name| b[input].names.contains(name));
        pairing.join(input, input, is_by_name);
    }
    // Converters number their names, so one name may be two things. The same op makes sure.
    pairing.by_name(|ours, theirs| ours.op == theirs.op && ours.shape == theirs.shape);
    pairing.by_structure();
    pairing.by_name(|ours, theirs| ours.shape == theirs.shape);
    pairing.twins
}

impl Pairing<'_> {
    fn join(&mut self, ours: usize, theirs: usize, is_by_name: bool) {
        self.twins[ours] = Some(Twin { layer: theirs, is_by_name });
        self.is_taken[theirs] = true;
    }

    fn by_name(&mut self, fit: fn(&Form, &Form) -> bool) {
        let Self { a, b, .. } = *self;
        let [ours, theirs] = [a, b].map(unique_names);
        for (index, layer) in a.iter().enumerate() {
            let names = layer.names.iter().filter(|&name| ours.get(&**name) == Some(&Some(index)));
            let mut namesakes = names.filter_map(|name| *theirs.get(&**name)?);
            let twin = namesakes.find(|&twin| !self.is_taken[twin] && fit(&layer.form, &b[twin].form));
            if let Some(twin) = twin.filter(|_| self.twins[index].is_none()) {
                self.join(index, twin, true);
            }
        }
    }

    /// A twin has the same form and reads the twin of a parent. Where the graphs part, layers of one form are
    /// taken in order, if both models have as many left.
    fn by_structure(&mut self) {
        let Self { a, b, .. } = *self;
        let mut children = HashMap::<(usize, &Form), BTreeSet<usize>>::new();
        let mut theirs_left = HashMap::<&Form, BTreeSet<usize>>::new();
        for (index, layer) in b.iter().enumerate().filter(|&(index, _)| !self.is_taken[index]) {
            theirs_left.entry(&layer.form).or_default().insert(index);
            for &parent in &layer.parents {
                children.entry((parent, &layer.form)).or_default().insert(index);
            }
        }
        let unpaired: Vec<_> = (0..a.len()).filter(|&index| self.twins[index].is_none()).collect();
        let mut ours_left = HashMap::<&Form, usize>::new();
        for &index in &unpaired {
            *ours_left.entry(&a[index].form).or_default() += 1;
        }
        for index in unpaired {
            let Layer { form, parents, .. } = &a[index];
            let left = ours_left.entry(form).or_default();
            let of_form = theirs_left.entry(form).or_default();
            // The latest parent is the one with the fewest other children.
            let parent_twins: BTreeSet<_> =
                parents.iter().filter_map(|&parent| Some(self.twins[parent]?.layer)).collect();
            let child = parent_twins.iter().rev().find_map(|&parent| children.get(&(parent, form))?.first());
            let twin = child.or(of_form.first().filter(|_| of_form.len() == *left)).copied();
            *left -= 1;
            let Some(twin) = twin else { continue };
            of_form.remove(&twin);
            for &parent in &b[twin].parents {
                children.entry((parent, form)).or_default().remove(&twin);
            }
            self.join(index, twin, false);
        }
    }
}

/// The layer of each name, or `None` if several have it.
fn unique_names(layers: &[Layer]) -> HashMap<&str, Option<usize>> {
    let mut names = HashMap::new();
    for (index, layer) in layers.iter().enumerate() {
        for name in layer.names.iter().filter(|name| !name.is_empty()) {
            let known = names.entry(&**name).or_insert(Some(index));
            *known = known.filter(|&known| known == index);
        }
    }
    names
}

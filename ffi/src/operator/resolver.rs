//! The ops that a program adds to its options, and the calls that add them.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char, c_int};
use std::ops::RangeInclusive;
use std::ptr::NonNull;

use flintlite::Result;
use flintlite_schema::{Builtin, OpCode};

use super::Data;
use super::callbacks::{Callbacks, Registration};
use super::context::Host;
use super::kernel::CustomOp;
use super::opaque::Operator;
use crate::boundary::{Text, c_string, required};
use crate::options::{Options, set};
use crate::report::Reporter;

/// The version that converters give every custom op.
const VERSION: c_int = 1;

/// A build for models without custom ops would never call one.
const CALLS_CUSTOM_OPS: bool = !cfg!(feature = "selected") || cfg!(feature = "custom-ops");

type Find<Found> =
    Option<unsafe extern "C" fn(user_data: Data, name: *const c_char, version: c_int) -> Found>;

#[derive(Clone, Default)]
pub struct Resolver {
    operators: Vec<Option<NonNull<Operator>>>,
    registered: Vec<Registered>,
    /// The builtin ops that the program has kernels for.
    builtins: Vec<c_int>,
    finders: Finders,
}

#[derive(Clone)]
struct Registered {
    name: CString,
    versions: RangeInclusive<c_int>,
    callbacks: Callbacks,
}

/// The program's own ways to find a custom op.
#[derive(Clone, Copy, Default)]
struct Finders {
    user_data: Data,
    operator: Find<Option<NonNull<Operator>>>,
    registration: Find<Registration>,
    first_version: Find<Registration>,
}

impl Finders {
    fn find(&self, name: &CStr) -> Option<Callbacks> {
        // SAFETY: the name is terminated, and what they return lives as long as the interpreter.
        unsafe {
            let operator =
                || Some(self.operator?(self.user_data, name.as_ptr(), VERSION)?.as_ref().callbacks);
            let registration = || self.registration?(self.user_data, name.as_ptr(), VERSION).callbacks();
            let first_version =
                || self.first_version?(self.user_data, name.as_ptr(), VERSION).own_callbacks();
            operator().or_else(registration).or_else(first_version)
        }
    }
}

impl Resolver {
    /// Gives the runtime the program's custom ops.
    pub fn supply(&self, mut options: flintlite::Options, host: &Host) -> Result<flintlite::Options> {
        let mut registered = self.registered.clone();
        let mut builtins = self.builtins.clone();
        for &operator in &self.operators {
            // SAFETY: an operator must outlive the options that have it.
            match unsafe { required(operator, "operator")?.as_ref() } {
                &Operator { name: Some(ref name), version, callbacks, .. } => {
                    registered.push(Registered {
                        name: name.clone(),
                        versions: version..=version,
                        callbacks,
                    });
                }
                operator => builtins.push(operator.code),
            }
        }

        // A StableHLO custom call can reach an op that no node names.
        let mut names = BTreeSet::new();
        names.extend(registered.iter().filter_map(|op| op.name.to_str().ok()));
        for operator in host.model.file().subgraphs.iter().flat_map(|graph| &graph.operators) {
            match &operator.code {
                OpCode::Custom(name) => drop(names.insert(&**name)),
                &OpCode::Builtin(code) => pass_over(code, &mut builtins, host.reporter),
                OpCode::Unknown(_) => {}
            }
        }
        if !CALLS_CUSTOM_OPS {
            return Ok(options);
        }
        for name in names {
            let c_name = c_string(name);
            let named = registered.iter().filter(|op| op.name == c_name);
            let best = named.max_by_key(|op| op.versions.contains(&VERSION)).map(|op| op.callbacks);
            if let Some(callbacks) = self.finders.find(&c_name).or(best) {
                let op = CustomOp::new(callbacks, host.clone());
                options = options.custom_op(name, move |node| op.prepare(node));
            }
        }
        Ok(options)
    }
}

/// A kernel for a builtin op needs TFLite's parsed options. Says once that ours runs in its place.
fn pass_over(code: Builtin, builtins: &mut Vec<c_int>, reporter: Reporter) {
    if builtins.contains(&(code as c_int)) {
        builtins.retain(|&other| other != code as c_int);
        reporter.say(&format!("Flintlite runs its own {}, not the program's", code.name()));
    }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsAddOperator(
    options: Option<&mut Options>,
    operator: Option<NonNull<Operator>>,
) {
    set(options, |options| options.resolver.operators.push(operator));
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsAddCustomOp(
    options: Option<&mut Options>,
    name: Text,
    registration: Registration,
    least_version: c_int,
    greatest_version: c_int,
) {
    let registered = name.get().zip(registration.callbacks()).map(|(name, callbacks)| Registered {
        name: name.into(),
        versions: least_version..=greatest_version,
        callbacks,
    });
    set(options, |options| options.resolver.registered.extend(registered));
}

/// Its other arguments are not read.
#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsAddBuiltinOp(options: Option<&mut Options>, code: c_int) {
    set(options, |options| options.resolver.builtins.push(code));
}

/// Each call replaces the last. Flintlite has the builtin ops, so it never asks for one.
macro_rules! set_finders {
    ($($name:ident => $field:ident: $found:ty;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(options: Option<&mut Options>, _builtin: Data, custom: Find<$found>, user_data: Data) {
            set(options, |options| options.resolver.finders = Finders { user_data, $field: custom, ..Finders::default() });
        }
    )*};
}

set_finders! {
    TfLiteInterpreterOptionsSetOpResolver => registration: Registration;
    TfLiteInterpreterOptionsSetOpResolverV1 => first_version: Registration;
    TfLiteInterpreterOptionsSetOpResolverV2 => registration: Registration;
    TfLiteInterpreterOptionsSetOpResolverV3 => registration: Registration;
    TfLiteInterpreterOptionsSetOpResolverExternal => operator: Option<NonNull<Operator>>;
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsSetOpResolverExternalWithFallback(
    options: Option<&mut Options>,
    _builtin: Data,
    operator: Find<Option<NonNull<Operator>>>,
    _builtin_fallback: Data,
    registration: Find<Registration>,
    user_data: Data,
) {
    set(options, |options| {
        options.resolver.finders = Finders { user_data, operator, registration, first_version: None }
    });
}

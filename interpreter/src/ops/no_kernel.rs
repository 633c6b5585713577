//! The errors for kernels that do not exist, or that this build leaves out.

use flintlite_kernels::NoKernel;

use crate::{Error, Result};

pub(crate) fn no_kernel(reason: NoKernel) -> Error {
    error!(Unsupported, "{reason}")
}

/// `None` if the types have no kernel, for a caller that can name them.
pub(crate) fn kernel_for_types<T>(found: Result<T, NoKernel>) -> Result<Option<T>> {
    match found {
        Err(NoKernel::ForTypes) => Ok(None),
        found => found.map(Some).map_err(no_kernel),
    }
}

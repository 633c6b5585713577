//! STABLEHLO_CUSTOM_CALL: the custom op that its target names.

use flintlite_schema::Bytes;

use crate::ir::{Node, Operation};
use crate::ops::prelude::*;

/// The op's custom options are the call's attributes or, without any, its backend configuration.
pub(super) fn rename(node: &mut Node) -> Result<()> {
    let options: options::StablehloCustomCall = node.options()?;
    let attributes = options.custom_attributes;
    node.custom_options =
        Bytes::new(if attributes.is_empty() { options.backend_config.into_bytes() } else { attributes });
    node.operation = Operation::Custom(options.call_target_name.into());
    Ok(())
}

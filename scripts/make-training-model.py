"""Converts the trainable model of tests/ops/flex/training.rs, and records its first losses in TensorFlow.

Run it from the project's root. It needs `pip install tensorflow-cpu`.
"""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

layers = tf.keras.layers
tf.keras.utils.set_random_seed(1)
network = tf.keras.Sequential(
    [
        tf.keras.Input([12, 12, 1]),
        layers.Conv2D(4, 3, padding="same", activation="relu"),
        layers.MaxPooling2D(),
        layers.DepthwiseConv2D(3, padding="same", depth_multiplier=2, activation="relu6"),
        layers.Conv2D(4, 3, strides=2, padding="same", activation="relu"),
        layers.AveragePooling2D(2, padding="same"),
        layers.Flatten(),
        layers.Dense(3),
    ]
)
module = tf.Module()
module.weights = [weight.value for weight in network.trainable_variables]
NAMES = [f"weight{index}" for index in range(len(module.weights))]


def train(images: Any, labels: Any) -> dict[str, Any]:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, network(images)))
    for weight, gradient in zip(module.weights, tape.gradient(loss, module.weights), strict=True):
        weight.assign_sub(0.1 * gradient)
    return {"loss": loss}


def save(path: Any) -> dict[str, Any]:
    tf.raw_ops.Save(
        filename=path, tensor_names=NAMES, data=[weight.read_value() for weight in module.weights]
    )
    return {"path": path}


def restore(path: Any) -> dict[str, Any]:
    for name, weight in zip(NAMES, module.weights, strict=True):
        weight.assign(tf.raw_ops.Restore(file_pattern=path, tensor_name=name, dt=tf.float32))
    return {"path": path}


path = [tf.TensorSpec([], tf.string)]
signatures = {
    "train": tf.function(train, [tf.TensorSpec([None, 12, 12, 1]), tf.TensorSpec([None], tf.int32)]),
    "save": tf.function(save, path),
    "restore": tf.function(restore, path),
}
with tempfile.TemporaryDirectory() as folder:
    tf.saved_model.save(module, folder, signatures)
    converter = tf.lite.TFLiteConverter.from_saved_model(folder)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    Path("tests/ops/flex/training.tflite").write_bytes(converter.convert())

images = (np.arange(6 * 12 * 12) ** 2 % 251 / 125 - 1).astype("float32").reshape(6, 12, 12, 1)
labels = np.arange(6, dtype="int32") % 3
losses = [float(signatures["train"](images, labels)["loss"]) for _ in range(50)]
Path("tests/ops/flex/training-losses.txt").write_text("".join(f"{loss:.7g}\n" for loss in losses))

// A model's inputs and outputs, in this API's terms.

package com.google.ai.edge.litert

import com.google.ai.edge.litert.TensorType.ElementType
import org.tensorflow.lite.Engine.Port

internal fun named(name: String, ports: List<Port>): Port =
  ports.find { it.name == name }
    ?: fail(Status.ErrorNotFound, "Tensor $name not found. The names are ${ports.map { it.name }}.")

internal fun inOrder(buffers: Map<String, TensorBuffer>, ports: List<Port>): List<TensorBuffer> =
  ports.map { buffers[it.name] ?: fail(Status.ErrorNotFound, "There is no buffer for ${it.name}, only ${buffers.keys}.") }

internal fun checkCount(buffers: List<TensorBuffer>, ports: List<Port>) {
  if (buffers.size != ports.size) {
    fail(Status.ErrorInvalidArgument, "There are ${buffers.size} buffers for ${ports.map { it.name }}.")
  }
}

internal fun bufferFor(port: Port): TensorBuffer {
  if (port.typeName == "string") {
    fail(Status.ErrorUnsupported, "${port.name} holds strings, which need org.tensorflow.lite.Interpreter.")
  }
  return TensorBuffer(port.tensor.numBytes(), port.tensor.numElements())
}

internal fun requirementsOf(port: Port) =
  TensorBufferRequirements(listOf(TensorBufferType.HostMemory), port.tensor.numBytes(), emptyList())

internal fun typeOf(port: Port): TensorType {
  val elementType = when (port.typeName) {
    "float32" -> ElementType.FLOAT
    "int8" -> ElementType.INT8
    "int32" -> ElementType.INT
    "int64" -> ElementType.INT64
    "bool" -> ElementType.BOOLEAN
    else -> fail(Status.ErrorUnsupported, "Unsupported element type in Kotlin: ${port.name} is ${port.typeName}.")
  }
  return TensorType(elementType, TensorType.Layout(port.tensor.shape()))
}

package org.tensorflow.lite

import java.nio.ByteBuffer

/**
 * What `CompiledModel` needs of this package. Signatures go by position, and their inputs and outputs
 * are in the subgraph's order. `model` is a File or a ByteBuffer.
 */
internal class Engine(model: Any, threads: Int?, allowFp16: Boolean, accelerator: String?) : AutoCloseable {
  /** An input or an output, and its position in the session's own lists. */
  class Port(val name: String, val position: Int, val tensor: Tensor, val typeName: String)

  class Signature(val id: Int, val inputs: List<Port>, val outputs: List<Port>)

  private val session: Session
  private val signatures = HashMap<Int, Signature>()

  /** Empty for a model that has only its main subgraph. */
  val keys: List<String>

  init {
    val options = Interpreter.Options().setNumThreads(threads ?: -1).setAllowFp16PrecisionForFp32(allowFp16)
    session = Session.open(model, options, accelerator)
    keys = synchronized(session) { session.signatureKeys() }
  }

  fun signature(position: Int): Signature =
    synchronized(session) {
      signatures.getOrPut(position) {
        val entry = session.entry(if (keys.isEmpty()) Entry.MAIN else position)
        entry.allocate()
        Signature(entry.id, ports(entry, outputs = false), ports(entry, outputs = true))
      }
    }

  private fun ports(entry: Entry, outputs: Boolean): List<Port> {
    val side = if (outputs) entry.outputs else entry.inputs
    val order = Native.subgraphPorts(session.handle(), entry.id, outputs)
    val ports = List(side.count()) { Port(side.name(it), it, side.get(it), side.get(it).typeName) }
    return ports.sortedBy { order.indexOf(it.tensor.index()) }
  }

  /** Runs, and then copies each output to the start of the buffer that `target` gives for it. */
  fun run(signature: Signature, inputs: List<ByteBuffer>, target: (Int, Port) -> ByteBuffer) {
    synchronized(session) {
      val entry = session.entry(signature.id)
      entry.run(signature.inputs.map { it.position }.zip(inputs).toMap(), emptyMap())
      signature.outputs.forEachIndexed { index, port ->
        entry.outputs.get(port.position).read(target(index, port))
      }
    }
  }

  override fun close() = session.close()
}

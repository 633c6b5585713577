import android.content.res.AssetManager
import com.google.ai.edge.litert.Accelerator
import com.google.ai.edge.litert.CompiledModel
import com.google.ai.edge.litert.Environment
import com.google.ai.edge.litert.LiteRtException
import com.google.ai.edge.litert.ModelProvider
import com.google.ai.edge.litert.ModelSelector
import com.google.ai.edge.litert.TensorType
import kotlin.coroutines.Continuation
import kotlin.coroutines.EmptyCoroutineContext
import kotlin.coroutines.startCoroutine
import org.junit.Assert.assertEquals
import org.junit.Assert.assertThrows
import org.junit.Assert.assertTrue
import org.junit.Test

/** LiteRT's Kotlin API. */
class CompiledModelTest {
  private fun open(name: String) = CompiledModel.create(Models.file(name).path)

  private fun assertFails(text: String, call: () -> Unit) {
    val message = assertThrows(LiteRtException::class.java, call).message.orEmpty()
    assertTrue(message, text in message)
  }

  private fun assertAddsOffsets(model: CompiledModel) = model.use {
    val inputs = model.createInputBuffers()
    val outputs = model.createOutputBuffers()
    inputs[0].writeFloat(floatArrayOf(1f, 2f))
    model.run(inputs, outputs)
    assertEquals(listOf(11f, 22f), outputs[0].readFloat().toList())
  }

  @Test
  fun loadsFilesAndAssetsForAnyAccelerator() {
    val file = Models.file("offset")
    val options = CompiledModel.Options(Accelerator.GPU)
    options.gpuOptions = CompiledModel.GpuOptions(precision = CompiledModel.GpuOptions.Precision.FP16)
    assertAddsOffsets(CompiledModel.create(file.path, options))
    options.cpuOptions = CompiledModel.CpuOptions(numThreads = 2)
    for (compressed in listOf(false, true)) {
      val assets = AssetManager(file.parentFile, compressed)
      assertAddsOffsets(CompiledModel.create(assets, file.name, options, Environment.create()))
      assertFails("Failed to open asset absent") { CompiledModel.create(assets, "absent") }
    }
    assertFails("cannot read") { open("absent") }
    assertFails("Mine") { open("custom_ints") }
  }

  @Test
  fun listsAreInTheSubgraphsOrderAndMapsGoByName() = open("numbers").use { model ->
    val inputs = model.createInputBuffers("same")
    inputs[0].writeInt(intArrayOf(1, -2))
    inputs[1].writeLong(longArrayOf(1L shl 40))
    inputs[2].writeInt8(byteArrayOf(3, -4))
    inputs[3].writeBoolean(booleanArrayOf(false, true))
    val outputs = model.run(inputs)
    assertEquals(listOf(1, -2), outputs[0].readInt().toList())
    assertEquals(listOf(1L shl 40, 0L), outputs[1].readLong().toList())
    assertEquals(listOf<Byte>(3, -4), outputs[2].readInt8().toList())
    assertEquals(listOf(false, true), outputs[3].readBoolean().toList())

    val names = listOf("int32", "int64", "int8", "bool")
    val named = names.associateWith { model.createOutputBuffer(it) }
    model.run(names.zip(inputs).reversed().toMap(), named)
    assertEquals(listOf(1, -2), named.getValue("int32").readInt().toList())
    val longs = TensorType(TensorType.ElementType.INT64, TensorType.Layout(listOf(2)))
    assertEquals(longs, model.getInputTensorType("int64"))
    assertEquals(16, model.getOutputBufferRequirements("int64", "same").bufferSize)
  }

  @Test
  fun anOutputCanBeTheNextInputAndStateLasts() = open("total").use { model ->
    val buffers = model.createInputBuffers()
    buffers[0].writeFloat(floatArrayOf(1f))
    repeat(4) { model.run(buffers, buffers) }
    assertEquals(listOf(8f), buffers[0].readFloat().toList())
  }

  @Test
  fun anOutputsShapeMayDependOnData() = open("positions").use { model ->
    val flags = model.createInputBuffers()
    flags[0].writeBoolean(booleanArrayOf(false, true, true))
    val found = model.run(flags)
    assertEquals(listOf(1L, 2L), found[0].readLong().toList())
    flags[0].writeBoolean(booleanArrayOf(false, false, true))
    model.run(flags, found)
    assertEquals(listOf(2L, 0L), found[0].readLong().toList())
    flags[0].writeBoolean(BooleanArray(3) { true })
    assertFails("has 16 bytes, but 24") { model.run(flags, found) }
  }

  @Test
  fun misuseIsAnException() {
    val model = open("signatures")
    val x = model.createInputBuffer("value")
    assertFails("has 8 bytes, but 12") { x.writeFloat(FloatArray(3)) }
    assertFails("has 8 bytes, but 16") { x.readLong() }
    assertFails("0 buffers for [value]") { model.run(emptyList()) }
    assertFails("no buffer for result") { model.run(mapOf("value" to x), emptyMap()) }
    assertFails("Tensor other not found") { model.createOutputBuffer("other") }
    assertFails("Signature other not found") { model.createInputBuffers("other") }
    assertFails("no signature 2") { model.createInputBuffers(2) }
    assertFails("holds strings") { model.createInputBuffers("pick") }
    model.close()
    model.close()
    assertThrows(IllegalStateException::class.java) { model.run(listOf(x)) }
    assertEquals(listOf(0f, 0f), x.readFloat().toList())
    x.close()
    assertThrows(IllegalStateException::class.java) { x.readFloat() }
  }

  @Test
  fun aSelectorPassesOverAModelForAnNpu() {
    val builds = listOf(Accelerator.NPU, Accelerator.GPU)
      .map { ModelProvider.staticModel(ModelProvider.Type.FILE, it.name, it) }
    var path: String? = null
    suspend { ModelSelector(builds.toSet()).selectModel(Environment.create()) }
      .startCoroutine(Continuation(EmptyCoroutineContext) { path = it.getOrThrow().getPath() })
    assertEquals("GPU", path)
  }
}

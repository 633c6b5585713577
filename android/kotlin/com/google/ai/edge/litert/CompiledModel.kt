package com.google.ai.edge.litert

import android.content.res.AssetManager
import java.io.File
import org.tensorflow.lite.Engine
import org.tensorflow.lite.Engine.Port

/**
 * A model that is ready to run. Threads that share one take turns.
 *
 * A signature goes by its position or its key, where the empty key means the first. Lists of buffers
 * are in the order of the subgraph's inputs and outputs.
 */
class CompiledModel private constructor(private val engine: Engine) : JniHandle() {
  /** With a GPU or an NPU and no thread count, the model gets a thread for each big core, up to four. */
  class Options(internal val accelerators: Set<Accelerator>) {
    constructor(vararg accelerators: Accelerator) : this(accelerators.toSet())

    var cpuOptions: CpuOptions? = null
    var gpuOptions: GpuOptions? = null
    var qualcommOptions: QualcommOptions? = null

    companion object {
      @JvmStatic val CPU = Options(Accelerator.CPU)
    }
  }

  /** Only `numThreads` is read, and the flag of `xnnPackFlags` that allows f16 arithmetic, 4. */
  data class CpuOptions(
    val numThreads: Int? = null,
    val xnnPackFlags: Int? = null,
    val xnnPackWeightCachePath: String? = null,
  )

  /** Never read. */
  data class GpuOptions(
    val constantTensorSharing: Boolean? = null,
    val infiniteFloatCapping: Boolean? = null,
    val allowSrcQuantizedFcConvOps: Boolean? = null,
    val precision: Precision? = null,
    val bufferStorageType: BufferStorageType? = null,
    val preferTextureWeights: Boolean? = null,
    val serializationDir: String? = null,
    val modelCacheKey: String? = null,
    val serializeProgramCache: Boolean? = null,
    val serializeExternalTensors: Boolean? = null,
    val externalTensorsMode: Boolean? = null,
    val externalTensorPattern: String? = null,
    val backend: Backend? = null,
    val priority: Priority? = null,
    val numStepsOfCommandBufferPreparations: Int? = null,
  ) {
    enum class Precision { DEFAULT, FP16, FP32, FP16_WITH_FP32_ACCUM; val value get() = ordinal }

    enum class BufferStorageType { DEFAULT, BUFFER, TEXTURE_2D; val value get() = ordinal }

    enum class Backend { AUTOMATIC, OPENCL, WEBGPU, OPENGL; val value get() = ordinal }

    enum class Priority { DEFAULT, LOW, NORMAL, HIGH; val value get() = ordinal }
  }

  /** Never read. */
  data class QualcommOptions(
    val logLevel: LogLevel? = null,
    val useHtpPreference: Boolean? = null,
    val useQint16AsQuint16: Boolean? = null,
    val enableWeightSharing: Boolean? = null,
    val dumpTensorIds: List<Int>? = null,
    val useConvHmx: Boolean? = null,
    val useFoldRelu: Boolean? = null,
    val htpPerformanceMode: HtpPerformanceMode? = null,
    val profiling: Profiling? = null,
    val irJsonDir: String? = null,
    val dlcDir: String? = null,
    val vtcmSize: Int? = null,
    val numHvxThreads: Int? = null,
    val optimizationLevel: OptimizationLevel? = null,
  ) {
    enum class LogLevel { OFF, ERROR, WARN, INFO, VERBOSE, DEBUG; val value get() = ordinal }

    enum class Profiling { OFF, BASIC, DETAILED, LINTING, OPTRACE; val value get() = ordinal }

    enum class HtpPerformanceMode {
      DEFAULT, SUSTAINED_HIGH_PERFORMANCE, BURST, HIGH_PERFORMANCE, POWER_SAVER, LOW_POWER_SAVER,
      HIGH_POWER_SAVER, LOW_BALANCED, BALANCED, EXTREME_POWER_SAVER;

      val value get() = ordinal
    }

    enum class OptimizationLevel {
      HTP_OPTIMIZE_FOR_INFERENCE, HTP_OPTIMIZE_FOR_PREPARE, HTP_OPTIMIZE_FOR_INFERENCE_O3;

      val value get() = ordinal
    }
  }

  @JvmOverloads @Throws(LiteRtException::class)
  fun createInputBuffers(signatureIndex: Int = 0) = signatureAt(signatureIndex).inputs.map(::bufferFor)

  @JvmOverloads @Throws(LiteRtException::class)
  fun createOutputBuffers(signatureIndex: Int = 0) = signatureAt(signatureIndex).outputs.map(::bufferFor)

  @Throws(LiteRtException::class)
  fun createInputBuffers(signature: String) = createInputBuffers(positionOf(signature))

  @Throws(LiteRtException::class)
  fun createOutputBuffers(signature: String) = createOutputBuffers(positionOf(signature))

  @Throws(LiteRtException::class)
  fun createInputBuffer(inputName: String, signature: String = "") = bufferFor(input(inputName, signature))

  @Throws(LiteRtException::class)
  fun createOutputBuffer(outputName: String, signature: String = "") = bufferFor(output(outputName, signature))

  @Throws(LiteRtException::class)
  fun getInputBufferRequirements(inputName: String, signature: String = "") =
    requirementsOf(input(inputName, signature))

  @Throws(LiteRtException::class)
  fun getOutputBufferRequirements(outputName: String, signature: String = "") =
    requirementsOf(output(outputName, signature))

  fun getInputTensorType(inputName: String, signature: String = "") = typeOf(input(inputName, signature))

  fun getOutputTensorType(outputName: String, signature: String = "") = typeOf(output(outputName, signature))

  /** Gives new buffers, which fit even outputs whose shapes depend on data. */
  @JvmOverloads @Throws(LiteRtException::class)
  fun run(inputs: List<TensorBuffer>, signatureIndex: Int = 0): List<TensorBuffer> {
    val outputs = ArrayList<TensorBuffer>()
    runInto(signatureAt(signatureIndex), inputs) { _, port -> bufferFor(port).also(outputs::add) }
    return outputs
  }

  @JvmOverloads @Throws(LiteRtException::class)
  fun run(inputs: List<TensorBuffer>, outputs: List<TensorBuffer>, signatureIndex: Int = 0) {
    val signature = signatureAt(signatureIndex)
    checkCount(outputs, signature.outputs)
    runInto(signature, inputs) { index, _ -> outputs[index] }
  }

  @Throws(LiteRtException::class)
  fun run(inputs: List<TensorBuffer>, signature: String) = run(inputs, positionOf(signature))

  @Throws(LiteRtException::class)
  fun run(inputs: List<TensorBuffer>, outputs: List<TensorBuffer>, signature: String) =
    run(inputs, outputs, positionOf(signature))

  @Throws(LiteRtException::class)
  fun run(inputs: Map<String, TensorBuffer>, outputs: Map<String, TensorBuffer>, signature: String = "") {
    val position = positionOf(signature)
    val ports = signatureAt(position)
    run(inOrder(inputs, ports.inputs), inOrder(outputs, ports.outputs), position)
  }

  override fun destroy() = engine.close()

  private fun runInto(signature: Engine.Signature, inputs: List<TensorBuffer>, output: (Int, Port) -> TensorBuffer) {
    checkCount(inputs, signature.inputs)
    val values = inputs.zip(signature.inputs) { buffer, port -> buffer.start(port.tensor.numBytes()) }
    failingAs(Status.ErrorRuntimeFailure) {
      engine.run(signature, values) { index, port -> output(index, port).overwrite(port.tensor.numBytes()) }
    }
  }

  private fun positionOf(key: String): Int {
    val position = engine.keys.indexOf(key)
    return when {
      position >= 0 -> position
      key.isEmpty() || key == MAIN_KEY -> 0
      else -> fail(Status.ErrorNotFound, "Signature $key not found. The model has ${engine.keys}.")
    }
  }

  private fun signatureAt(position: Int): Engine.Signature {
    assertNotDestroyed()
    if (position != 0 && position !in engine.keys.indices) {
      fail(Status.ErrorIndexOOB, "There is no signature $position. The model has ${engine.keys}.")
    }
    return failingAs(Status.ErrorCompilation) { engine.signature(position) }
  }

  private fun input(name: String, signature: String) = named(name, signatureAt(positionOf(signature)).inputs)

  private fun output(name: String, signature: String) = named(name, signatureAt(positionOf(signature)).outputs)

  companion object {
    /** LiteRT's key for the main subgraph of a model without signatures. */
    private const val MAIN_KEY = "<placeholder signature>"

    private const val XNNPACK_FORCE_FP16 = 4

    /** Maps the file, which must not change while the model is open. */
    @JvmStatic @JvmOverloads @Throws(LiteRtException::class)
    @Suppress("UNUSED_PARAMETER")
    fun create(filePath: String, options: Options = Options.CPU, optionalEnv: Environment? = null) =
      open(File(filePath), options)

    /** Maps the asset, or reads it if it is compressed. */
    @JvmStatic @JvmOverloads @Throws(LiteRtException::class)
    @Suppress("UNUSED_PARAMETER")
    fun create(
      assetManager: AssetManager,
      assetName: String,
      options: Options = Options.CPU,
      optionalEnv: Environment? = null,
    ) = open(assetManager.load(assetName), options)

    private fun open(model: Any, options: Options): CompiledModel {
      val accelerator = options.accelerators.find { it == Accelerator.GPU || it == Accelerator.NPU }
      val allowFp16 = (options.cpuOptions?.xnnPackFlags ?: 0) and XNNPACK_FORCE_FP16 != 0
      return failingAs(Status.ErrorCompilation) {
        CompiledModel(Engine(model, options.cpuOptions?.numThreads, allowFp16, accelerator?.let { "the $it" }))
      }
    }
  }
}

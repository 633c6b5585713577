package com.google.ai.edge.litert

/** One of an app's builds of a model, which may have to be downloaded. */
interface ModelProvider {
  enum class Type { ASSET, FILE }

  fun getType(): Type

  fun getPath(): String

  fun getCompatibleAccelerators(): Set<Accelerator>

  fun isReady(): Boolean

  suspend fun download()

  companion object {
    /** One that is already on the device. Without accelerators, it is for the CPU. */
    @JvmStatic
    fun staticModel(type: Type, path: String, vararg accelerators: Accelerator): ModelProvider =
      StaticModel(type, path, accelerators.toSet().ifEmpty { setOf(Accelerator.CPU) })
  }
}

private class StaticModel(
  private val type: ModelProvider.Type,
  private val path: String,
  private val accelerators: Set<Accelerator>,
) : ModelProvider {
  override fun getType() = type

  override fun getPath() = path

  override fun getCompatibleAccelerators() = accelerators

  override fun isReady() = true

  override suspend fun download() = Unit
}

/** Picks a build for the CPU, or else one for the GPU, which is an ordinary model too. */
class ModelSelector(private val modelProviders: Set<ModelProvider>) {
  constructor(vararg modelProviders: ModelProvider) : this(modelProviders.toSet())

  @Throws(IllegalStateException::class)
  suspend fun selectModel(env: Environment): ModelProvider {
    val chosen = (env.getAvailableAccelerators() + Accelerator.GPU).firstNotNullOfOrNull { accelerator ->
      modelProviders.find { accelerator in it.getCompatibleAccelerators() }
    }
    checkNotNull(chosen) { "No model is available for the CPU or the GPU." }
    if (!chosen.isReady()) chosen.download()
    check(chosen.isReady()) { "The model ${chosen.getPath()} is not ready after its download." }
    return chosen
  }
}

// swift-tools-version:5.3
// scripts/build-apple.sh puts this beside the frameworks.
import PackageDescription

let modules = ["TensorFlowLiteC", "TensorFlowLiteCCoreML", "TensorFlowLiteCMetal"]

let package = Package(
  name: "Flintlite",
  platforms: [.iOS(.v12)],
  products: [
    .library(name: "TensorFlowLiteC", targets: ["TensorFlowLiteC"]),
    .library(name: "TensorFlowLiteCCoreML", targets: ["TensorFlowLiteCCoreML", "TensorFlowLiteC"]),
    .library(name: "TensorFlowLiteCMetal", targets: ["TensorFlowLiteCMetal", "TensorFlowLiteC"]),
  ],
  targets: modules.map { .binaryTarget(name: $0, path: "\($0).xcframework") }
)

format_version: 1
devices:
  snapdragon:
    backend: onnxruntime
    provider: qnn
    provider_options: {soc_model: 57}
    adb: {model: "SM-S9*"}
    library: libs/onnxruntime.aar
    libraries: [libs/qnn]
    relaxed: true
  gpu:
    backend: tflite
    adb: {}
    library: libs/litert.aar
    libraries: libs/litert-gpu.aar
    delegate: gpu
    delegate_options: {precision_loss_allowed: true, backend: cl}
  imx8:
    backend: tflite
    ssh: {host: [imx8, "root@imx8b:2222"], folder: /data}
    delegate: /usr/lib/libvx_delegate.so
    abi: linux-armv7l
  short: {backend: nnapi, ssh: board1, reboot: true}
  simulator:
    backend: command
    format: tflite
    run: [python, sim.py, "{model}", "{inputs}", "{outputs}"]
    emulator: true
    lease: bench

# The devices that `harness run --device NAME` knows. docs/devices.md lists every key.
# `reference`, `tflite`, `xnnpack`, `onnxruntime`, `qnn-htp` and `tosa` are built in.
# Relative paths on this host are relative to this file.
format_version: 1

devices:
  # NNAPI on a phone, through the native runner.
  pixel:
    backend: nnapi
    adb: {model: "Pixel*"}  # or `serial`; `host` and `port` name a remote adb server
    accelerator: auto  # the only driver of type accelerator; or its name; or `all`, for a column each

  # TFLite's interpreter with the NNAPI delegate on that phone. docs/backends.md says where to get the library.
  pixel-tflite:
    backend: tflite
    adb: {model: "Pixel*"}
    # An AAR or a .so, which is pushed to the phone. Failing that, the phone's own, as in the lab.
    library: [libs/litert.aar, libtensorflowlite_c.so]
    delegate: nnapi

  # LiteRT's CompiledModel on this host: XNNPACK, forced to compute in fp16. See docs/backends.md.
  litert-fp16:
    backend: litert
    accelerator: cpu  # or gpu, or npu
    precision: fp16

  # Every attached phone, with a column for each model, build and driver.
  phone:
    backend: nnapi
    adb: {}
    accelerator: all

  # Simulated: the reference with a fault that real drivers have shown.
  faulty:
    backend: reference
    faults: [pool-divisor-counts-padding]

  # Qualcomm's NPU emulator for another chip than `qnn-htp`'s. See docs/backends.md.
  # snapdragon-8-elite:
  #   backend: onnxruntime
  #   provider: qnn
  #   provider_options: {soc_model: 69}
  #   relaxed: true  # it computes float32 in float16

  # A vendor's external delegate on this host.
  # board:
  #   backend: tflite
  #   delegate: /usr/lib/libvx_delegate.so
  #   delegate_options: {key: value}  # whatever the vendor documents

  # Qualcomm's delegate on a phone, with the files that it opens. It has not met hardware.
  # phone-qnn:
  #   backend: tflite
  #   adb: {}
  #   library: libs/litert.aar
  #   delegate: libs/libQnnTFLiteDelegate.so
  #   delegate_options: {backend_type: htp}
  #   libraries: [libs/qnn]  # libQnnHtp.so, libQnnHtpPrepare.so, libQnnSystem.so, and the chip's Stub and Skel
  #   relaxed: true

  # TFLite's GPU delegate on a phone. It has not met hardware.
  # phone-gpu:
  #   backend: tflite
  #   adb: {}
  #   library: libs/litert.aar
  #   libraries: [libs/litert-gpu.aar]
  #   delegate: gpu
  #   delegate_options: {precision_loss_allowed: true}  # float16, and judged that way

  # LiteRT on a phone's NPU. The library and the vendor's folders are pushed. It has not met hardware.
  # phone-npu:
  #   backend: litert
  #   adb: {}
  #   accelerator: npu
  #   library: libs/litert-2.4.aar
  #   dispatch: libs/qualcomm  # libLiteRtDispatch_*.so, and the SDK's libraries
  #   compiler_plugin: libs/qualcomm  # libLiteRtCompilerPlugin_*.so

  # An Android build of the runner on this host, against AOSP's sample runtime. See docs/contributing.md.
  # emulated:
  #   backend: nnapi
  #   abi: arm64-v8a
  #   launcher: [qemu-aarch64, -L, sysroot]
  #   library: neuralnetworks_sample_sl_driver_prebuilt.so
  #   accelerator: nnapi-sample_sl

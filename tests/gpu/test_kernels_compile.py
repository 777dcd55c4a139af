"""Every CUDA kernel compiles with NVRTC, which needs no GPU."""

import pytest

from sparse_select_kernels.cuda import source

nvrtc = pytest.importorskip("cuda.bindings.nvrtc")

FILES = sorted(str(path.relative_to(source.FOLDER)) for path in source.FOLDER.rglob("*.cu"))
# Two values of each template parameter, one for the oldest GPUs and one for recent ones.
ARCHITECTURES = "sm_75", "sm_90"
ARGUMENTS = {
    "T": ("double", "float"),
    "U": ("float", "float"),
    "ITEMS": (4, 32),
    "WIDTH": (2, 32),
    "SIDE": (4, 1),
    "PACKET": (1, 4),
    "TEAM": (1, 8),
    "ROW_TEAM": (8, 32),
    "COLUMN_TEAM": (32, 4),
    "SIGNED": ("false", "true"),
    "SQUARED": ("false", "true"),
    "IS_SHARED": ("false", "true"),
}


@pytest.mark.parametrize("choice", [0, 1], ids=ARCHITECTURES)
@pytest.mark.parametrize("file", FILES)
def test_a_file_compiles_without_warnings(file, choice):
    text, signatures = source.text(file), source.signatures(file)
    assert len(signatures) == text.count("__global__")
    program = nvrtc.nvrtcCreateProgram(text.encode(), b"kernels.cu", 0, [], [])[1]
    for name, (template, _) in signatures.items():
        arguments = ", ".join(str(ARGUMENTS[parameter][choice]) for parameter in template)
        nvrtc.nvrtcAddNameExpression(
            program, (f"{name}<{arguments}>" if template else name).encode()
        )
    options = [*map(str.encode, source.OPTIONS), f"-arch={ARCHITECTURES[choice]}".encode()]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(program)
    assert not log.strip(b"\0 "), log.decode()
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS

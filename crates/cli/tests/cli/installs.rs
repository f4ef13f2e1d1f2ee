//! Machines with several of NVIDIA's libraries, each played by a few lines of C++.

use std::path::Path;
use std::process::Command;

use crate::redop;

fn build(library: &Path, soname: &str, source: &str) {
    let file = library.with_extension("cpp");
    std::fs::create_dir_all(library.parent().unwrap()).unwrap();
    std::fs::write(&file, format!("extern \"C\" {{ {source} }}")).unwrap();
    let mut compiler = Command::new("c++");
    compiler.args(["-shared", "-fPIC", &format!("-Wl,-soname,{soname}"), "-o"]).args([library, &file]);
    assert!(compiler.status().unwrap().success());
}

/// NVRTC 12.`minor`, which knows sm_75 and one more. Its every output is its own name.
fn nvrtc(folder: &Path, minor: u32, architecture: u32) {
    let mut source = format!(
        "const char name[] = \"made by 12.{minor}\";
         int nvrtcVersion(int* major, int* minor) {{ *major = 12; *minor = {minor}; return 0; }}
         int nvrtcGetNumSupportedArchs(int* count) {{ *count = 2; return 0; }}
         int nvrtcGetSupportedArchs(int* all) {{ all[0] = 75; all[1] = {architecture}; return 0; }}"
    );
    for step in ["Create", "Compile", "Destroy"] {
        source += &format!("int nvrtc{step}Program() {{ return 0; }}");
    }
    for output in ["ProgramLog", "PTX", "CUBIN"] {
        source += &format!(
            "int nvrtcGet{output}Size(void*, unsigned long* size) {{ *size = sizeof name; return 0; }}
             int nvrtcGet{output}(void*, char* to) {{ __builtin_strcpy(to, name); return 0; }}"
        );
    }
    build(&folder.join("libnvrtc.so.12"), "libnvrtc.so.12", &source);
}

/// A driver whose `cuInit` gives this status. A toolkit's stub gives 34 from every function.
fn driver(library: &Path, status: u32) {
    let version = if status == 34 { "return 34;" } else { "*version = 13000; return 0;" };
    let source = format!(
        "int cuInit(unsigned) {{ return {status}; }} int cuDriverGetVersion(int* version) {{ {version} }}"
    );
    build(library, "libcuda.so.1", &source);
}

#[test]
fn an_nvrtc_that_does_not_know_the_gpu_is_passed_over() {
    let root = tempfile::tempdir().unwrap();
    nvrtc(&root.path().join("lib64"), 1, 90);
    nvrtc(&root.path().join("nvidia/cuda_nvrtc/lib"), 8, 120);
    let place = ("REDOP_NVRTC", root.path().to_str().unwrap());
    let emit = |architecture| redop(&["emit", "Sum", "--show", "ptx", "--arch", architecture], &[place]);
    assert!(emit("75").1.contains("made by 12.1"));
    assert!(emit("120").1.contains("made by 12.8"));
    assert!(emit("100").2.contains("NVRTC 12.8 cannot compile for sm_100"));

    let cache = root.path().join("cache");
    let filling = [place, ("REDOP_DEVICE", "compile:120x84"), ("REDOP_CACHE_DIR", cache.to_str().unwrap())];
    assert!(redop(&["doctor"], &filling).0);
    let names = cache.read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    assert_eq!(names.filter(|name| name.starts_with("sm120") && name.contains("nvrtc12.8")).count(), 1);
}

#[test]
fn a_stub_that_hides_a_driver_is_an_error_and_one_that_hides_none_is_not() {
    // Container images often link the second name to the first.
    for names in [&["libcuda.so"][..], &["libcuda.so", "libcuda.so.1"]] {
        let root = tempfile::tempdir().unwrap();
        let [stubs, real] = ["stubs", "real"].map(|name| root.path().join(name));
        names.iter().for_each(|name| driver(&stubs.join(name), 34));
        let path = format!("{}:{}", stubs.display(), real.display());
        // The last hides any GPU that this machine has.
        let doctor = |device| {
            redop(
                &["doctor"],
                &[("LD_LIBRARY_PATH", &path), ("REDOP_DEVICE", device), ("CUDA_VISIBLE_DEVICES", "")],
            )
        };
        let takes_the_cpu =
            |(succeeded, out, _): (bool, String, String)| succeeded && out.contains("device  CPU");
        assert!(takes_the_cpu(doctor("")), "with no driver");

        driver(&real.join("libcuda.so.1"), 100);
        assert!(takes_the_cpu(doctor("")), "with a driver that has no GPU");

        driver(&real.join("libcuda.so.1"), 0);
        let (succeeded, _, message) = doctor("");
        let (stub, hidden) = (stubs.join("libcuda.so"), real.join("libcuda.so.1"));
        let expected = format!("{stub:?} is a toolkit's stub, and hides the NVIDIA driver {hidden:?}");
        assert!(!succeeded && message.contains(&expected), "{message}");
        assert!(takes_the_cpu(doctor("cpu")));
    }
}

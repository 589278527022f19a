from generator import c_interface
from support.c_library import specs
from support.symbols import declared, exported


def test_exports_are_what_the_header_declares(library):
    missing = {
        f"manymat_{name}"
        for spec in specs().values()
        for dtype in spec.dtypes
        if spec.c and not library.has(spec.name, dtype)
        for name in c_interface.symbols(spec, dtype)
    }
    assert exported(library.folder) == declared(library.folder).keys() - missing


# From ROCm 6's manuals, in manymat's spelling.
SIGNATURES = {
    "sgetf2_strided_batched": "m n A lda strideA ipiv strideP info batch_count",
    "dgetrf_npvt_batched": "m n A lda info batch_count",
    "cgetrs_batched": "trans n nrhs A lda ipiv strideP B ldb batch_count",
    "zgesv": "n nrhs A lda ipiv B ldb info",
    "sgetri_outofplace_batched": "n A lda ipiv strideP C ldc info batch_count",
    "dtrtri_strided_batched": "uplo diag n A lda strideA info batch_count",
    "cgeqrf_batched": "m n A lda tau strideP batch_count",
    "zgeqrf_ptr_batched": "m n A lda tau batch_count",
    "sorgqr": "m n k A lda tau",
    "zunmqr": "side trans m n k A lda tau C ldc",
    "dgels": "trans m n nrhs A lda B ldb info",
    "cposv_batched": "uplo n nrhs A lda B ldb info batch_count",
    "dsyev": "evect uplo n A lda w E info",
    "cheev_batched": "evect uplo n A lda w strideP E strideE info batch_count",
    "sgesvd_batched": "left_svect right_svect m n A lda s strideP U ldu strideU VH ldvh strideVH"
    " E strideE fast_alg info batch_count",
    "strsv_strided_batched": "uplo trans diag n A lda strideA x incx stridex batch_count",
    "dtrsm": "side uplo trans diag m n alpha A lda B ldb",
    "ctrmm_batched": "side uplo trans diag m n alpha A lda B ldb C ldc batch_count",
    "zgemm": "transa transb m n k alpha A lda B ldb beta C ldc",
    "sgemv_batched": "trans m n alpha A lda x incx beta y incy batch_count",
    "daxpy": "n alpha x incx y incy",
    "icamax_strided_batched": "n x incx stridex batch_count position",
}


def test_signatures_are_rocms(library):
    found = declared(library.folder)
    assert {name: " ".join(found[f"manymat_{name}"][1:]) for name in SIGNATURES} == SIGNATURES

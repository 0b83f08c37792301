//! The descriptor of a sparse matrix in the formats CSR, CSC and COO.

use crate::prelude::*;

enumerations! {
    cusparseSpMatAttribute_t => rocsparse_spmat_attribute {
        CUSPARSE_SPMAT_FILL_MODE = 0 => rocsparse_spmat_fill_mode = 0,
        CUSPARSE_SPMAT_DIAG_TYPE = 1 => rocsparse_spmat_diag_type = 1,
    }
}

rocm_functions! {
    in ROCSPARSE;
    rocsparse_create_csr_descr, rocsparse_create_csc_descr(
        made: &mut Raw, rows: i64, columns: i64, entries: i64, major: Ptr, minor: Ptr, values: Ptr,
        major_type: rocsparse_indextype, minor_type: rocsparse_indextype, base: rocsparse_index_base,
        element: rocsparse_datatype,
    );
    rocsparse_create_coo_descr(
        made: &mut Raw, rows: i64, columns: i64, entries: i64, major: Ptr, minor: Ptr, values: Ptr,
        index_type: rocsparse_indextype, base: rocsparse_index_base, element: rocsparse_datatype,
    );
    rocsparse_csr_set_strided_batch, rocsparse_csc_set_strided_batch(matrix: Raw, count: i32, major: i64, entries: i64);
    rocsparse_coo_set_strided_batch(matrix: Raw, count: i32, stride: i64);
    rocsparse_spmat_set_attribute(matrix: Raw, attribute: rocsparse_spmat_attribute, value: &i32, size: usize);
    rocsparse_spmat_get_size(matrix: Raw, rows: &mut i64, columns: &mut i64, entries: &mut i64);
    rocsparse_destroy_spmat_descr(matrix: Raw);
}

#[derive(Clone, Copy, PartialEq)]
pub struct SparseMatrix {
    pub format: cusparseFormat_t,
    pub shape: [i64; 2],
    pub entries: i64,
    /// The offsets of the rows or columns, or in COO the rows' indices.
    pub major: Ptr,
    /// The other indices.
    pub minor: Ptr,
    pub values: Ptr,
    pub index_types: [cusparseIndexType_t; 2],
    base: cusparseIndexBase_t,
    pub element: cudaDataType,
    fill: cusparseFillMode_t,
    diagonal: cusparseDiagType_t,
    pub count: i32,
    /// From one matrix of a batch to the next.
    major_stride: i64,
    pub entry_stride: i64,
}

impl SparseMatrix {
    fn new(
        format: cusparseFormat_t,
        [rows, columns, entries]: [i64; 3],
        [major, minor, values]: [Ptr; 3],
        [major_type, minor_type]: [cusparseIndexType_t; 2],
        base: cusparseIndexBase_t,
        element: cudaDataType,
    ) -> Result<Self> {
        require(rows >= 0 && columns >= 0 && (0..=rows.saturating_mul(columns)).contains(&entries))?;
        Ok(Self {
            format,
            shape: [rows, columns],
            entries,
            major,
            minor,
            values,
            index_types: [major_type.known()?, minor_type.known()?],
            base: base.known()?,
            element,
            fill: CUSPARSE_FILL_MODE_LOWER,
            diagonal: CUSPARSE_DIAG_TYPE_NON_UNIT,
            count: 1,
            major_stride: 0,
            entry_stride: 0,
        })
    }

    pub fn describe(&self) -> Result<Owned> {
        let Self { shape: [rows, columns], entries, major, minor, values, count, major_stride, entry_stride, .. } =
            *self;
        let (major_type, minor_type) = (self.index_types[0].translate()?, self.index_types[1].translate()?);
        let (base, element) = (self.base.translate()?, element_type(self.element)?);
        let create = |made: &mut Raw| {
            let compressed = match self.format {
                CUSPARSE_FORMAT_CSR => rocsparse_create_csr_descr,
                CUSPARSE_FORMAT_CSC => rocsparse_create_csc_descr,
                _ => {
                    return rocsparse_create_coo_descr(
                        made, rows, columns, entries, major, minor, values, major_type, base, element,
                    );
                }
            };
            compressed(made, rows, columns, entries, major, minor, values, major_type, minor_type, base, element)
        };
        let matrix = Owned::new(create, rocsparse_destroy_spmat_descr)?;
        match self.format {
            CUSPARSE_FORMAT_CSR => rocsparse_csr_set_strided_batch(matrix.raw, count, major_stride, entry_stride),
            CUSPARSE_FORMAT_CSC => rocsparse_csc_set_strided_batch(matrix.raw, count, major_stride, entry_stride),
            _ => rocsparse_coo_set_strided_batch(matrix.raw, count, entry_stride),
        }?;
        let (fill, diagonal) = (self.fill.translate()?, self.diagonal.translate()?);
        for (attribute, value) in [(rocsparse_spmat_fill_mode, fill.0), (rocsparse_spmat_diag_type, diagonal.0)] {
            rocsparse_spmat_set_attribute(matrix.raw, attribute, &value, size_of_val(&value))?;
        }
        Ok(matrix)
    }

    /// Tells the program's descriptor how many entries rocSPARSE has found for a result.
    pub fn adopt_entries(handle: Handle<Self>, result: &Owned) -> Result {
        let (mut rows, mut columns, mut entries) = (0, 0, 0);
        rocsparse_spmat_get_size(result.raw, &mut rows, &mut columns, &mut entries)?;
        handle.update(|it| it.entries = entries)
    }

    fn write_sizes(&self, [rows, columns, entries]: [Out<i64>; 3]) -> Result {
        rows.write(self.shape[0]).and(columns.write(self.shape[1])).and(entries.write(self.entries))
    }

    fn write_arrays(&self, [major, minor, values]: [Out<Ptr>; 3]) -> Result {
        major.write(self.major).and(minor.write(self.minor)).and(values.write(self.values))
    }
}

fn in_format(matrix: Handle<SparseMatrix>, format: cusparseFormat_t) -> Result<SparseMatrix> {
    matrix.get().and_then(|it| require(it.format == format).map(|()| it))
}

fn set_arrays(matrix: Handle<SparseMatrix>, format: cusparseFormat_t, [major, minor, values]: [Ptr; 3]) -> Result {
    matrix.set(SparseMatrix { major, minor, values, ..in_format(matrix, format)? })
}

macro_rules! compressed_formats {
    ($($format:ident: $create:ident, $create_const:ident, $get:ident, $get_const:ident, $set:ident;)*) => {
        exports! {$(
            fn $create, $create_const(
                out: Out<Handle<SparseMatrix>>, rows: i64, columns: i64, entries: i64, major: Ptr, minor: Ptr,
                values: Ptr, major_type: cusparseIndexType_t, minor_type: cusparseIndexType_t,
                base: cusparseIndexBase_t, element: cudaDataType,
            ) {
                let (sizes, arrays) = ([rows, columns, entries], [major, minor, values]);
                Handle::create(out, SparseMatrix::new($format, sizes, arrays, [major_type, minor_type], base, element)?)
            }

            fn $get, $get_const(
                matrix: Handle<SparseMatrix>, rows: Out<i64>, columns: Out<i64>, entries: Out<i64>, major: Out<Ptr>,
                minor: Out<Ptr>, values: Out<Ptr>, major_type: Out<cusparseIndexType_t>,
                minor_type: Out<cusparseIndexType_t>, base: Out<cusparseIndexBase_t>, element: Out<cudaDataType>,
            ) {
                let it = in_format(matrix, $format)?;
                it.write_sizes([rows, columns, entries]).and(it.write_arrays([major, minor, values]))?;
                major_type.write(it.index_types[0]).and(minor_type.write(it.index_types[1]))?;
                base.write(it.base).and(element.write(it.element))
            }

            fn $set(matrix: Handle<SparseMatrix>, major: Ptr, minor: Ptr, values: Ptr) {
                set_arrays(matrix, $format, [major, minor, values])
            }
        )*}
    };
}

compressed_formats! {
    CUSPARSE_FORMAT_CSR: cusparseCreateCsr, cusparseCreateConstCsr, cusparseCsrGet, cusparseConstCsrGet,
        cusparseCsrSetPointers;
    CUSPARSE_FORMAT_CSC: cusparseCreateCsc, cusparseCreateConstCsc, cusparseCscGet, cusparseConstCscGet,
        cusparseCscSetPointers;
}

exports! {
    fn cusparseCreateCoo, cusparseCreateConstCoo(
        out: Out<Handle<SparseMatrix>>, rows: i64, columns: i64, entries: i64, major: Ptr, minor: Ptr, values: Ptr,
        index_type: cusparseIndexType_t, base: cusparseIndexBase_t, element: cudaDataType,
    ) {
        let (sizes, arrays) = ([rows, columns, entries], [major, minor, values]);
        Handle::create(out, SparseMatrix::new(CUSPARSE_FORMAT_COO, sizes, arrays, [index_type; 2], base, element)?)
    }

    fn cusparseCooGet, cusparseConstCooGet(
        matrix: Handle<SparseMatrix>, rows: Out<i64>, columns: Out<i64>, entries: Out<i64>, major: Out<Ptr>,
        minor: Out<Ptr>, values: Out<Ptr>, index_type: Out<cusparseIndexType_t>, base: Out<cusparseIndexBase_t>,
        element: Out<cudaDataType>,
    ) {
        let it = in_format(matrix, CUSPARSE_FORMAT_COO)?;
        it.write_sizes([rows, columns, entries]).and(it.write_arrays([major, minor, values]))?;
        index_type.write(it.index_types[0]).and(base.write(it.base)).and(element.write(it.element))
    }

    fn cusparseCooSetPointers(matrix: Handle<SparseMatrix>, major: Ptr, minor: Ptr, values: Ptr) {
        set_arrays(matrix, CUSPARSE_FORMAT_COO, [major, minor, values])
    }

    fn cusparseCooSetStridedBatch(matrix: Handle<SparseMatrix>, count: i32, entry_stride: i64) {
        require(count > 0 && entry_stride >= 0)?;
        matrix.set(SparseMatrix { count, entry_stride, ..in_format(matrix, CUSPARSE_FORMAT_COO)? })
    }

    fn cusparseCsrSetStridedBatch(matrix: Handle<SparseMatrix>, count: i32, major_stride: i64, entry_stride: i64) {
        let it = matrix.get()?;
        require(it.format != CUSPARSE_FORMAT_COO && count > 0 && major_stride >= 0 && entry_stride >= 0)?;
        matrix.set(SparseMatrix { count, major_stride, entry_stride, ..it })
    }

    fn cusparseDestroySpMat(matrix: Handle<SparseMatrix>) {
        matrix.destroy()
    }

    fn cusparseSpMatGetFormat(matrix: Handle<SparseMatrix>, out: Out<cusparseFormat_t>) {
        out.write(matrix.get()?.format)
    }

    fn cusparseSpMatGetIndexBase(matrix: Handle<SparseMatrix>, out: Out<cusparseIndexBase_t>) {
        out.write(matrix.get()?.base)
    }

    fn cusparseSpMatGetValues, cusparseConstSpMatGetValues(matrix: Handle<SparseMatrix>, out: Out<Ptr>) {
        out.write(matrix.get()?.values)
    }

    fn cusparseSpMatSetValues(matrix: Handle<SparseMatrix>, values: Ptr) {
        matrix.update(|it| it.values = values)
    }

    fn cusparseSpMatGetSize(matrix: Handle<SparseMatrix>, rows: Out<i64>, columns: Out<i64>, entries: Out<i64>) {
        matrix.get()?.write_sizes([rows, columns, entries])
    }

    fn cusparseSpMatGetStridedBatch(matrix: Handle<SparseMatrix>, out: Out<i32>) {
        out.write(matrix.get()?.count)
    }

    fn cusparseSpMatSetAttribute(
        matrix: Handle<SparseMatrix>, attribute: cusparseSpMatAttribute_t, value: In<i32>, size: usize,
    ) {
        let (it, value) = (matrix.get()?, require(size == size_of::<i32>()).and_then(|()| value.read())?);
        matrix.set(match attribute.known()? {
            CUSPARSE_SPMAT_FILL_MODE => SparseMatrix { fill: cusparseFillMode_t(value).known()?, ..it },
            _ => SparseMatrix { diagonal: cusparseDiagType_t(value).known()?, ..it },
        })
    }

    fn cusparseSpMatGetAttribute(
        matrix: Handle<SparseMatrix>, attribute: cusparseSpMatAttribute_t, out: Out<i32>, size: usize,
    ) {
        let it = require(size == size_of::<i32>()).and(matrix.get())?;
        out.write(if attribute.known()? == CUSPARSE_SPMAT_FILL_MODE { it.fill.0 } else { it.diagonal.0 })
    }
}

//! The feature `ndarray`.

use hip::{ErrorCode, Pitched, Result};
use ndarray::{Array, ShapeBuilder, arr0, array, s};

use crate::{assert_fails, setup};

#[test]
fn a_view_with_any_strides_is_uploaded_in_row_major_order() -> Result<()> {
    let (stream, _) = setup()?;
    let matrix = array![[1, 2, 3], [4, 5, 6]];
    let by_columns = Array::from_shape_vec((2, 2).f(), vec![1, 2, 3, 4]).unwrap();
    let row = array![7, 8];
    let cases: [(_, &[i32]); 7] = [
        (matrix.view(), &[1, 2, 3, 4, 5, 6]),
        (matrix.t(), &[1, 4, 2, 5, 3, 6]),
        (matrix.slice(s![.., ..;2]), &[1, 3, 4, 6]),
        (matrix.slice(s![..;-1, ..;-1]), &[6, 5, 4, 3, 2, 1]),
        (matrix.slice(s![.., ..0]), &[]),
        (by_columns.view(), &[1, 3, 2, 4]),
        (row.broadcast((2, 2)).unwrap(), &[7, 8, 7, 8]),
    ];
    for (view, expected) in cases {
        let buffer = stream.upload_ndarray(&view)?;
        assert_eq!(stream.download(&buffer)?, expected);
        assert_eq!(stream.download_ndarray(&buffer, view.dim())?, view);
    }
    Ok(())
}

#[test]
fn rows_download_into_a_fixed_or_a_dynamic_shape() -> Result<()> {
    let (stream, _) = setup()?;
    let rows = Pitched::from_rows(&stream, &[1u8, 2, 3, 4, 5, 6], 3)?;
    assert_eq!(stream.download_ndarray(&rows, (2, 3))?, array![[1, 2, 3], [4, 5, 6]]);
    assert_eq!(stream.download_ndarray(&rows, vec![2, 1, 3])?[[1, 0, 2]], 6);
    assert_eq!(stream.download_ndarray(&stream.upload_ndarray(&arr0(9))?, ())?, arr0(9));
    Ok(())
}

#[test]
fn a_shape_that_does_not_fit_is_refused() -> Result<()> {
    let (stream, _) = setup()?;
    let (six, none) = (stream.zeros::<u8>(6)?, stream.zeros::<u8>(0)?);
    let invalid = ErrorCode::InvalidValue;
    assert_fails(stream.download_ndarray(&six, (2, 2)), invalid, &["6 elements", "[2, 2]"]);
    assert_fails(stream.download_ndarray(&six, (usize::MAX, 2)), invalid, &[]);
    assert_fails(stream.download_ndarray(&none, (0, usize::MAX)), invalid, &[]);
    let one = arr0(0u64);
    let vast = one.broadcast(1_usize << 62).unwrap();
    assert_fails(stream.upload_ndarray(&vast), ErrorCode::OutOfMemory, &["gather"]);
    Ok(())
}

# chosen: Slices are whole. Searches see training slices, and scores are of test slices.
# chosen: The row CLAHE + CMA-ES maximises PSNR alone, and the other searches maximise Eq. 8.
# chosen: CEPIN is percentile normalisation and NSAP a bilateral filter, as neither is defined.
# recovered: PSNR is that of the mean MSE. NRMSE divides by the image's root mean square, not as in Eq. 16.
title: Image quality after each enhancement
study: image_quality
columns: [psnr, ssim, mse, nrmse]
rows:
  Wavelet:
    set: {model.enhancer: wavelet}
    printed: 44.44 | 0.98 | 2.34 | 0.01
  Retinex:
    set: {model.enhancer: retinex}
    printed: 10.71 | 0.80 | 5527.34 | 0.56
  CEPIN:
    set: {model.enhancer: cepin}
    printed: 17.36 | 0.92 | 1194.21 | 0.26
  Gaussian:
    set: {model.enhancer: gaussian}
    printed: 24.94 | 0.74 | 208.72 | 0.11
  NSAP:
    set: {model.enhancer: nsap}
    printed: 24.35 | 0.74 | 239.01 | 0.12
  Histogram Equalization:
    set: {model.enhancer: histogram_equalization}
    printed: 15.34 | 0.52 | 1900.95 | 0.33
  CLAHE + GA:
    set: {model.enhancer: clahe_ga}
    printed: 24.35 | 0.74 | 239.01 | 0.12
  CLAHE + PSO:
    set: {model.enhancer: clahe_pso}
    printed: 26.09 | 0.86 | 2.10 | 0.03
  CLAHE + CMA-ES:
    set: {model.enhancer: clahe_cma_es_psnr}
    printed: 36.67 | 0.96 | 14.10 | 0.01
  Composite CMA-ES (proposed):
    set: {model.enhancer: clahe_cma_es}
    printed: 53.41 | 0.99 | 0.31 | 0.01
controls:
  No enhancement: {set: {model.enhancer: identity}}
  CLAHE at clip 2: {set: {model.enhancer: clahe_usual}}
claims:
  - {row: Composite CMA-ES (proposed), measure: psnr}
  - {row: Composite CMA-ES (proposed), measure: psnr, over: [Wavelet, CLAHE + GA, CLAHE + PSO, CLAHE + CMA-ES]}
notes:
  - All four measures compare with the unenhanced image, so changing nothing scores best. An MSE of
    0.31 is a change of about half a grey level.
  - The printed rows NSAP and CLAHE + GA are equal in all four columns.

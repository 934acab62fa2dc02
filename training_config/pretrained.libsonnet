// The GloVe and ELMo files, as data paths or web addresses. These defaults are small stand-ins.
// For the paper's models, name glove.840B.300d.txt (dim 300, not lower-cased) and the options and
// weights of elmo_2x4096_512_2048cnn_2xhighway (dim 1024).
{
  glove: { file: 'vectors/glove.6B.50d.cut.txt', dim: 50, lowercase: true },
  elmo: {
    files: { options_file: 'vectors/elmo/options.json', weight_file: 'vectors/elmo/lm_weights.hdf5' },
    dim: 32,
  },
}

// The paper's NER service: a BiLSTM-CRF trained on CoNLL-2003.
local glove = (import '../pretrained.libsonnet').glove;
local elmo = (import '../pretrained.libsonnet').elmo;

local tagger(indexer, embedder, dim) = {
  dataset_reader: { type: 'wsub_conll', token_indexers: { tokens: indexer } },
  train_data_path: 'conll2003/eng.train',
  validation_data_path: 'conll2003/eng.testa',
  datasets_for_vocab_creation: ['train'],
  model: {
    type: 'wsub_tagger',
    text_field_embedder: { token_embedders: { tokens: embedder } },
    encoder: { type: 'lstm', input_size: dim, hidden_size: 200, bidirectional: true },
    dropout: 0.4,
  },
  data_loader: { batch_sampler: { type: 'bucket', batch_size: 32, sorting_keys: ['tokens'] } },
  trainer: {
    optimizer: { type: 'adam', lr: 0.003 },
    learning_rate_scheduler: { type: 'linear_with_warmup', warmup_steps: 10 },
    grad_norm: 5.0,
    num_epochs: 10,
    validation_metric: '+f1',
    cuda_device: -1,
  },
  include_in_archive: ['files/*'],
};

{
  // Word vectors start from `vectors`: a file in GloVe's format, or hf:MODEL. The small vocabulary
  // is CoNLL's 10,000 commonest words. The large one is all of CoNLL's and all of the vectors'.
  words(large, vectors='hf:google-bert/bert-base-cased', dim=200, lowercase=false)::
    tagger(
      { type: 'single_id', lowercase_tokens: lowercase },
      { type: 'wsub_embedding', embedding_dim: dim, pretrained_file: vectors, word_dropout: 0.03 },
      dim,
    ) + {
      vocabulary: { type: 'wsub_words' } + (
        if large then { pretrained_file: vectors, pretrained_words: 768000 } else { size: 10000 }
      ),
    },

  // Only for reproducing the paper, whose small service is its large one with most words hidden.
  paper: tagger(
    { type: 'single_id' },
    { type: 'wsub_restricted_embedding', pretrained_file: 'hf:google-bert/bert-base-cased', known_words: 10000 },
    200,
  ) + { trainer+: { num_epochs: 5 } },

  glove(large):: self.words(large, glove.file, glove.dim, glove.lowercase),

  elmo: tagger({ type: 'elmo_characters' }, { type: 'wsub_elmo', elmo: elmo.files }, elmo.dim),
}

// The paper's policy and learner. It protects no words, and edits towards the 10,000 commonest
// words of the source text. N_s, ε and λ_M were tuned on CoNLL-Spanish's development data.
function(service, source, masker=false, open_vocabulary=false, elmo=false) {
  vocabulary: { type: 'wsub_source_words', size: 10000 } + source,
  model+: {
    type: 'wsub_rephraser',
    service: service,
    encoder:
      if elmo then { type: 'wsub_elmo', elmo: (import '../pretrained.libsonnet').elmo.files }
      else {
        type: 'wsub_transformer',
        features: { model_name: 'FacebookAI/roberta-base', layers: [8] },
        sharpness: 20,
      },
    masker_dim: if masker then 64 else null,
    open_vocabulary: open_vocabulary,
    protect: { numbers: false, negations: false },
  },
  trainer: {
    type: 'wsub_reinforce',
    optimizer: { type: 'adam', lr: 0.003 },
    num_samples: 2,
    epsilon: 0.01,
    mask_penalty: 0.001,
    num_epochs: 3,
  },
}

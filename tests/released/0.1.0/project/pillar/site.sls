site: {{ grains['os'] }}-{{ grains['rack'] }}
